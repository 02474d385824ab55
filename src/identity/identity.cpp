#include "identity/identity.h"

#include <absl/strings/match.h>

#include "base/text.h"
#include "model/limits.h"

namespace kslate {

std::string_view bearer_token(std::string_view authorization) {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({authorization.data(), authorization.size()}, kScheme)) return {};
  return authorization.substr(std::min(authorization.find_first_not_of(' ', kScheme.size()), authorization.size()));
}

bool is_identity_name(std::string_view name) {
  return !name.empty() && name.size() <= limits::kLabelBytes && is_plain_text(name) &&
         name.find('*') == std::string_view::npos;
}

}  // namespace kslate
