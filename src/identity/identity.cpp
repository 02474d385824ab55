#include "identity/identity.h"

#include "base/text.h"
#include "model/limits.h"

namespace kslate {

bool is_identity_name(std::string_view name) {
  return !name.empty() && name.size() <= limits::kShortTextBytes && is_plain_text(name) &&
         name.find('*') == std::string_view::npos;
}

}  // namespace kslate
