#include "model/labelled_read.h"

#include <algorithm>

namespace kslate {

Timestamp LabelledRead::last_read_at() const {
  Timestamp latest;
  for (const auto& [field, read] : fields) latest = std::max(latest, read.at);
  return latest;
}

Timestamp LabelledRead::last_used_at() const {
  if (forgotten) return Timestamp::max();
  Timestamp latest = std::max(last_read_at(), warned_at.value_or(Timestamp()));
  for (const auto& [task, claim] : claims) latest = std::max(latest, claim.at);
  return latest;
}

}  // namespace kslate
