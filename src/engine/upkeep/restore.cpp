#include "engine/upkeep/restore.h"

#include "base/crypto.h"
#include "engine/catalog/classes.h"
#include "engine/write/labels.h"
#include "log/log.h"

namespace kslate {
namespace {

constexpr size_t kGenerationBytes = 4;
constexpr size_t kSaltBytes = 16;

/// The version floor after a restore: the microseconds since 1970. No record can have reached that number, since each
/// version takes over a microsecond. The floor cannot come from the backup alone, since restoring one backup twice must
/// give different versions.
int64_t next_floor(int64_t floor, const Moment& time) {
  constexpr int64_t kLeap = 1'000'000'000'000;
  const Duration now = std::chrono::ceil<std::chrono::milliseconds>(time.now.time_since_epoch());
  if (now.count() > floor && time.lead == Duration::zero()) return now.count();
  // A clock that has been set, or is behind the backup's, may show the same at two restores. Chance keeps them apart.
  return std::max(now.count(), floor + kLeap) + std::stoll(random_hex(5), nullptr, 16);
}

/// Whether the field has a claim or an open grant from before the restore.
bool must_end(const FieldState& field, int64_t floor) {
  return field.version <= floor && (!field.holder.empty() || field.authority == authority_states::kGranted);
}

/// Releases the task, or revokes the grant.
void end_field(Batch& batch, OpenChain& chain, const std::string& name) {
  const RecordState& state = chain.state();
  const FieldState& field = state.field(name);
  const int64_t floor = batch.origin().version_floor;
  const auto [time, at] = batch.next_time(chain);
  std::string payload = encode_payload({.evidence = "the store was restored from a backup"}, random_hex(kSaltBytes));
  Row row{.record = state.record,
          .epoch = state.epoch,
          .class_revision = batch.catalog()->require(class_of(state.record))->revision,
          .seq = state.seq + 1,
          .prev = state.head,
          .at = at,
          .author = std::string(kRestoreAuthor),
          .identity_strength = std::string(kStrengths(Strength::kSharedSecret)),
          .op = std::string(field.holder.empty() ? ops::kRevoke : ops::kRelease),
          .field = name,
          .outcome = std::string(kApplied),
          .version = floor + 1,
          .record_version = std::max(state.record_version, floor) + 1,
          .to = field.to,
          .grant_expires_at = time.on_wall(field.grant_expires_at),
          .payload_digest = digest_of(payload)};
  if (!field.holder.empty()) {
    row.holder.emplace(std::nullopt);
    row.attempts = std::max<int64_t>(0, field.attempts - 1);
  }
  if (row.grant_expires_at && time.lead != Duration::zero()) row.clock_lead = time.lead.count();
  chain.append(std::move(row), std::move(payload));
}

Restored end_in_page(Store& store, const CatalogPtr& catalog, const ChainPage& page, int64_t floor) {
  Wanted wanted;
  for (const auto& [state, archived] : page.chains) {
    const auto ends = [&](const auto& field) { return must_end(field.second, floor); };
    if (!archived && !state->damaged_seq && std::ranges::any_of(state->fields, ends))
      wanted.records.insert(state->record);
  }
  Restored ended;
  run_batch(store, catalog, wanted, [&](Batch& batch) {
    ended = {};
    for (const std::string& record : wanted.records) {
      OpenChain& chain = batch.live(record);
      for (const auto& [name, field] : chain.state().fields) {
        if (!must_end(field, floor)) continue;
        ++(field.holder.empty() ? ended.grants : ended.claims);
        end_field(batch, chain, name);
      }
    }
  });
  return ended;
}

/// Begins a restore unless another process already has, and returns the resulting origin.
Origin begin_restore(Store& store) {
  for (Origin origin = store.origin();; origin = store.origin()) {
    if (!origin.is_copy) return origin;
    const Moment time = store.time();
    store.replace_origin(origin.generation, {.id = origin.id,
                                             .untraced_to = origin.untraced_to,
                                             .generation = new_generation(),
                                             .version_floor = next_floor(origin.version_floor, time),
                                             .restored_at = time.now,
                                             .restored_lead = time.lead.count(),
                                             .restored_rows = store.log_end(),
                                             .restoring = true});
  }
}

}  // namespace

std::string new_generation() { return random_hex(kGenerationBytes); }

void mark_as_copy(Store& store) {
  for (bool marked = false; !marked;) {
    Origin origin = store.origin();
    origin.is_copy = true;
    marked = store.replace_origin(origin.generation, origin);
  }
}

std::optional<Restored> complete_restore(Store& store) {
  Origin origin = begin_restore(store);
  if (!origin.restoring) return std::nullopt;
  const CatalogPtr catalog = Classes(store).catalog();
  Restored restored;
  ChainPage page;
  do {
    page = store.chains("", page.next);
    const Restored ended = end_in_page(store, catalog, page, origin.version_floor);
    restored = {restored.claims + ended.claims, restored.grants + ended.grants};
  } while (!page.next.empty());

  // A label may have read more since the backup, so the backup's labelled reads are out of date and are forgotten.
  const Timestamp began = *origin.restored_at;
  for (auto reads = store.reads_before(began); !reads.empty(); reads = store.reads_before(began)) {
    run_batch(store, catalog, wanted_to_forget(reads), [&](Batch& batch) { forget_reads(batch, reads, began); });
  }
  origin.restoring = false;
  store.replace_origin(origin.generation, origin);
  log(Level::kInfo, "store_restored", {{"claims", restored.claims}, {"grants", restored.grants}});
  return restored;
}

}  // namespace kslate
