#include "engine/read/search.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/chains/indexing.h"
#include "engine/chains/rows.h"
#include "engine/read/records.h"
#include "engine/read_pool.h"

namespace kslate {
namespace {

constexpr int64_t kFirstHits = 8;
constexpr int64_t kMostHits = 512;
/// Passing over this many index entries costs about as much as looking at one record.
constexpr int64_t kEntriesPerRecord = 16;

std::string cursor_of(const IndexPlace& place) {
  return fmt::format("{}.{}", place.created_at.time_since_epoch().count(), place.epoch);
}

}  // namespace

Search::Search(const Reading& reading, const Json& where)
    : reading_(reading), indexed_revision_(reading.store.indexed_revision(reading.definition->name)) {
  if (where.is_null()) return;
  if (!where.is_object()) throw malformed("where must be an object from fields to values");
  conditions_ = where.as_object();
  for (const auto& [name, value] : conditions_) {
    const Field& field = reading.readable_field(name);
    if (value.is_array() || value.is_object() || (!value.is_null() && !field.holds_one_value())) {
      throw malformed(
          fmt::format("where can compare {} only with null{}", name, field.holds_one_value() ? " or a scalar" : ""));
    }
    if (!value.is_null()) check_wanted(field, value);
    if (field.holds_one_value() && has_index(field)) {
      terms_.push_back({name, value.is_null() ? indexing::kUnwritten : indexing::key_of(reading.store, value)});
    }
  }
}

void Search::check_wanted(const Field& field, const Json& value) const {
  if (field.allowed.empty() || std::ranges::count(field.allowed, value) > 0) return;
  // Records can still hold a value that has been removed from the enum.
  const IndexQuery holders{
      .class_name = reading_.definition->name, .list = field.name, .key = indexing::key_of(reading_.store, value)};
  if (!has_index(field) || !reading_.store.find(holders).empty()) return;
  throw malformed(
      fmt::format("{} is never {}; its values are: {}", field.name, in_quotes(spelled(value)), spelled(field.allowed)));
}

void Search::require_task(const Field& task, TaskState state) {
  task_fits_ = [this, &task, state](const RecordState& record) {
    return state_of_task(task, record.field(task.name), reading_.time.now) == state;
  };
  if (has_index(task)) terms_.push_back({task.name, state == TaskState::kDone ? indexing::kDone : indexing::kOpen});
}

void Search::require_available(const Field& task) {
  task_fits_ = [this, &task](const RecordState& record) {
    return is_available(task, record.field(task.name), reading_.time.now);
  };
  if (!has_index(task)) return;
  queue_ = indexing::queue_of(task.name);
  terms_.insert(terms_.begin(), {queue_, indexing::kOpen});
  rank_below_ = task.max_attempts.value_or(rank_below_);
}

void Search::resume_after(const std::string& cursor) {
  if (cursor.empty()) return;
  const size_t dot = cursor.find('.');
  const auto created = parse_integer(cursor.substr(0, dot));
  if (!created || dot == std::string::npos || !is_plain_text(cursor)) throw foreign_cursor();
  place_ = {0, Timestamp(Duration(*created)), cursor.substr(dot + 1)};
}

bool Search::fits(const RecordState& state) const try {
  if (!state.exists() || state.damaged_seq || state.expired(reading_.time.now) || (task_fits_ && !task_fits_(state)))
    return false;
  return std::ranges::all_of(conditions_, [&](const Json::Member& condition) {
    const auto& [name, value] = condition;
    const int64_t version = state.field(name).version;
    if (value.is_null() || version == 0) return value.is_null() && version == 0;
    return load_version(reading_.store, state, name, version).value() == value;
  });
} catch (const Refusal& refusal) {
  // One damaged or vanished record must not stop a class's queue. Reads of it report the damage.
  if (refusal.code != Code::kChainBroken && refusal.code != Code::kNotFound) throw;
  return false;
}

std::vector<IndexHit> Search::scan(size_t term, int64_t limit) const {
  IndexQuery query{.class_name = reading_.definition->name, .after = place_, .limit = limit, .also = terms_};
  if (has_queue()) {
    query.also.front().rank = place_.rank;
    query.due_by = reading_.time.now;
  }
  // With no terms, it goes through the list of all the class's records.
  IndexTerm leading;
  if (!terms_.empty()) {
    leading = query.also[term];
    query.also.erase(query.also.begin() + static_cast<ptrdiff_t>(term));
  }
  query.list = leading.list;
  query.key = leading.key;
  query.after.rank = leading.rank;
  query.rank_below = leading.rank + 1;
  return reading_.store.find(query);
}

bool Search::next_rank() {
  if (!has_queue()) return false;
  const std::vector<IndexHit> next = reading_.store.find({.class_name = reading_.definition->name,
                                                          .list = queue_,
                                                          .key = indexing::kOpen,
                                                          .after = {place_.rank, Timestamp::max()},
                                                          .rank_below = rank_below_});
  if (!next.empty()) place_ = {next.front().place.rank, kStart.created_at};
  return !next.empty();
}

std::string Search::run(int64_t budget, const std::function<bool(const StatePtr&)>& take) {
  // All lists have the same order, and the terms take turns to drive the scan, so the rarest term advances it furthest.
  const size_t terms = std::max<size_t>(1, terms_.size());
  int64_t limit = kFirstHits;
  for (size_t turn = 0; budget > 0 || turn % terms != 0; ++turn) {
    ReadPool::give_way();
    const std::vector<IndexHit> hits = scan(turn % terms, limit);
    for (const IndexHit& hit : hits) {
      if (hit.fits && budget-- <= 0) return cursor_of(place_);
      const StatePtr state = hit.fits ? reading_.store.current(hit.subject) : nullptr;
      ReadPool::count_work(1);
      if (state && state->epoch == hit.place.epoch && fits(*state) && !take(state)) return cursor_of(place_);
      place_ = {place_.rank, hit.place.created_at, hit.place.epoch};
    }
    if (std::ssize(hits) < limit && !next_rank()) return "";
    budget -= std::ranges::count(hits, false, &IndexHit::fits) / kEntriesPerRecord;
    limit = std::min(limit * 4, kMostHits);
  }
  return cursor_of(place_);
}

bool Search::agree(const Json& where, const RecordState& one, const RecordState& other) {
  if (one.epoch != other.epoch || one.redaction_seq != other.redaction_seq) return false;
  return where.is_null() || std::ranges::all_of(where.as_object(), [&](const Json::Member& condition) {
           return one.field(condition.first).version == other.field(condition.first).version;
         });
}

api::Records list_records(Reading& reading, const api::ListRecords& request) {
  Search search(reading, request.where.value_or(Json()));
  if (!request.task.empty() || !request.state.empty()) {
    const auto state = kTaskStates.parse(request.state);
    const Field* task = request.task.empty() ? nullptr : &reading.readable_field(request.task);
    if (!state || task == nullptr || task->mode != Mode::kTask) {
      throw malformed(
          fmt::format("give both task, a task field, and state, one of: {}", fmt::join(kTaskStates.names, ", ")));
    }
    search.require_task(*task, *state);
  }
  search.resume_after(request.cursor);

  const int64_t size = request.page_size();
  const std::vector<const Field*> fields = reading.readable_fields();
  std::vector<api::Record> records;
  size_t bytes = 0;
  std::string next = search.run(kScannedPerPage, [&](const StatePtr& state) {
    if (std::ssize(records) == size || bytes > reading.page_bytes) return false;
    try {
      records.push_back(show_record(reading, *state, fields, 0));
    } catch (const Refusal& refusal) {
      // The record has expired since it was found.
      if (refusal.code != Code::kNotFound) throw naming({state->record, state->epoch}, refusal);
      reading.note_left_out(state->record);
      return true;
    }
    bytes += compact(to_json(records.back())).size();
    return true;
  });
  return {std::move(records), std::move(next)};
}

}  // namespace kslate
