#include "studio/files.h"

#include <map>

namespace kslate::studio {

std::optional<Page> page_at(std::string_view path) {
  static const std::map<std::string_view, std::string_view> files{
#include "bundle.inc"
  };
  static const std::map<std::string_view, std::string_view> media_types{{".html", "text/html; charset=utf-8"},
                                                                        {".js", "text/javascript; charset=utf-8"},
                                                                        {".css", "text/css; charset=utf-8"},
                                                                        {".svg", "image/svg+xml"},
                                                                        {".txt", "text/plain; charset=utf-8"}};
  if (!path.starts_with(kPath)) return std::nullopt;
  const auto found = files.find(path == kPath ? "index.html" : path.substr(kPath.size()));
  if (found == files.end()) return std::nullopt;
  return Page{media_types.at(found->first.substr(found->first.rfind('.'))), found->second};
}

}  // namespace kslate::studio
