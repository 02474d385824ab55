#include "rules/expiry.h"

namespace kslate {

void record_expiry(const RecordClass& definition, const RecordState& state, const Moment& time, Row& row) {
  const auto& ttl = definition.ttl;
  if (row.deletes()) {
    if (!state.expired(time.now)) row.expires_at = time.wall();
  } else if (!ttl) {
    if (state.expires_at && row.writes_field()) row.expires_at.emplace(std::nullopt);
  } else if (state.seq == 0 || (row.writes_field() && (ttl->from_last_write || !state.exists() || !state.expires_at))) {
    row.expires_at = time.wall() + ttl->after;
  }
}

bool is_archived_on_expiry(const RecordClass& definition, const RecordState& state) {
  // If the class no longer has a `ttl`, it no longer asks for deletion, so the record is archived.
  return state.exists() && (!definition.ttl || definition.ttl->archive);
}

}  // namespace kslate
