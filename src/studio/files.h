#pragma once

#include <array>
#include <optional>
#include <string_view>

// Studio's bundle, as both programs serve it.
namespace kslate::studio {

inline constexpr std::string_view kPath = "/studio/";

struct Page {
  std::string_view media_type;
  std::string_view bytes;
};

std::optional<Page> page_at(std::string_view path);

/// Whether a browser that asks for `path` should be redirected to `kPath`.
inline bool leads_to_studio(std::string_view path) { return path == "/" || path == "/studio"; }

/// The headers sent with each page. They let nothing run or load but the bundle, and let no text become markup.
inline constexpr std::array<std::pair<const char*, const char*>, 4> kHeaders{{
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
     "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-cache"},
}};

}  // namespace kslate::studio
