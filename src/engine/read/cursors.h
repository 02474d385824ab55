#pragma once

#include "model/refusal.h"
#include "store/origin.h"

// A restore or a migration gives the store's positions new meanings. So the cursors that callers see begin with the
// store's generation, if it has one.
namespace kslate {

inline std::string cursor_prefix(OriginStore& store) {
  const Origin origin = store.origin();
  if (origin.is_copy) return "copy_";
  return origin.generation.empty() ? "" : origin.generation + '_';
}

/// Throws MALFORMED if the cursor is of another generation.
inline std::string without_prefix(const std::string& cursor, const std::string& prefix) {
  if (cursor.starts_with(prefix)) return cursor.substr(prefix.size());
  throw malformed("the cursor is from before the store was restored or migrated; start again without it");
}

}  // namespace kslate
