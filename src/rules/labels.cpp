#include "rules/labels.h"

#include <algorithm>

#include "base/crypto.h"

namespace kslate {
namespace {

/// How many hex digits a trace's name has. This bounds the number of traces for each identity.
constexpr size_t kTraceDigits = 5;

void note_premises(LabelledRead& read, const Row& row, Timestamp now) {
  for (const Premise& premise : row.based_on) {
    if (!premise.record.empty() || premise.is_fence()) continue;
    // A claim's premises also hold for the work that follows. Another write's declared premises may concern only that
    // write.
    const bool lasts = premise.inferred || row.holder;
    if (!lasts && !read.fields.contains(premise.field)) continue;
    const auto [entry, is_new] = read.fields.try_emplace(premise.field);
    if (is_new || entry->second.version != premise.version || entry->second.is_piece) {
      entry->second = {premise.version, row.epoch, now, *row.record_version};
    }
  }
}

}  // namespace

void note_read(LabelledRead& read, const ShownRecord& shown, Timestamp at, bool by_model) {
  for (const auto& [name, field] : shown.fields) {
    const auto [entry, is_new] = read.fields.try_emplace(name);
    Seen& seen = entry->second;
    const bool same_life = seen.epoch == shown.epoch;
    const bool unmoved = seen.version == field.version && (same_life || field.version == 0);
    const bool skips_entries = seen.version < field.after && (same_life || seen.epoch.empty());
    if (field.is_piece) {
      if (is_new) seen = {.version = field.version, .epoch = shown.epoch, .is_piece = true};
    } else if (is_new || !by_model || unmoved || (seen.told && !skips_entries)) {
      // A page of a list leaves more to read, and the model knows that.
      seen = {.version = field.version,
              .epoch = shown.epoch,
              .record_version = field.is_newest ? shown.record_version : seen.record_version,
              .told = by_model && !field.is_newest,
              .written_on = unmoved ? seen.written_on : ""};
    }
    seen.at = at;
  }
}

void note_write(LabelledRead& read, const Row& row, const Grounds& grounds, Timestamp now, bool by_model) {
  if (!row.moves_version()) return;
  if (row.holder && !*row.holder) {
    read.claims.erase(row.field);
  } else if (row.holder) {
    OwnClaim& claim = read.claims[row.field];
    // A holder that claims again continues the same work, so the claim keeps its start time.
    const bool goes_on = claim.version > 0 && claim.version == grounds.replaced_version;
    claim = {*row.version, goes_on ? claim.at : now};
  }
  if (by_model) note_premises(read, row, now);
  const auto found = read.fields.find(row.field);
  if (found == read.fields.end() && grounds.written_on.empty()) return;
  const bool saw_previous =
      !grounds.written_on.empty() || (found->second.version == grounds.replaced_version &&
                                      (found->second.epoch.empty() || found->second.epoch == row.epoch));
  // A claim, or a model's write other than an append, leaves nothing of the previous version for the author to miss.
  const bool replaces_all = row.holder || (by_model && row.op != ops::kAppend);
  if (!saw_previous && !replaces_all) return;
  const Timestamp at = found == read.fields.end() ? now : found->second.at;
  read.fields[row.field] = {*row.version, row.epoch, at, *row.record_version, false, grounds.written_on};
}

void note_refusal(LabelledRead& read, const std::string& record, const Row& row, Timestamp now) {
  const auto tell = [&](const std::string& field) {
    if (const auto found = read.fields.find(field); found != read.fields.end()) found->second.told = true;
  };
  for (const Moved& moved : row.moved) {
    if ((moved.record.empty() ? row.record : moved.record) != record) continue;
    tell(moved.field);
    if (moved.kind == kFence && read.claims.contains(moved.field)) read.claims.at(moved.field).told = true;
  }
  if (record != row.record) return;
  for (auto& [field, seen] : read.fields) {
    // A stale checkpoint is about every field.
    const bool is_about_it = field == row.field || row.op == ops::kCheckpoint;
    seen.told = seen.told || (is_about_it && row.outcome == kind_of(Code::kStale).name);
  }
  if (row.reason == kForgottenReason) read.warned_at = now;
}

void note_forgotten(LabelledRead& trace, const LabelledRead& read, const RecordState& record) {
  Forgotten& forgotten = trace.forgotten ? *trace.forgotten : trace.forgotten.emplace();
  forgotten.at = std::max(forgotten.at, read.last_used_at());
  const auto found_none = [](const auto& entry) { return entry.second.epoch.empty(); };
  forgotten.created_at = std::max(forgotten.created_at, record.created_at.value_or(Timestamp()));
  if (!record.exists() && !read.fields.empty() && std::ranges::all_of(read.fields, found_none))
    forgotten.found_none = true;
}

std::string trace_name(std::string_view label) { return sha256_hex(label).substr(0, kTraceDigits); }

}  // namespace kslate
