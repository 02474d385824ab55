#include "engine/read/search.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/chains/queue_index.h"
#include "engine/read/tasks.h"
#include "engine/read/values.h"
#include "engine/read_pool.h"
#include "rules/comparison.h"

namespace kslate {
namespace {

using indexing::KeyRange;

constexpr int64_t kFirstHits = 12;
constexpr int64_t kMostHits = 512;
/// Passing over this many index entries costs about as much as looking at one record.
constexpr int64_t kEntriesPerRecord = 16;

bool is_one_key(const std::vector<KeyRange>& ranges) { return ranges.size() == 1 && ranges[0].first == ranges[0].last; }

/// The key that a task has in its own list if it passes the test; empty if it may have either.
std::string key_of_states(const Json::Member& test) {
  if (test.first == "ne") return test.second == Json(kTaskStates(TaskState::kDone)) ? indexing::kOpen : "";
  const Json::Array states = operands_of(test);
  if (std::ranges::count(states, Json(kOutdated)) > 0) return "";
  const auto done = std::ranges::count(states, Json(kTaskStates(TaskState::kDone)));
  if (done == 0) return indexing::kOpen;
  return done == std::ssize(states) ? indexing::kDone : "";
}

/// The states of the hits that fit, in order. A store may load several at a time, and then their values too.
class HitStates {
 public:
  HitStates(const Reading& reading, const std::vector<IndexHit>& hits, const std::set<const Field*>& fields)
      : reading_(reading), fields_(fields) {
    for (const IndexHit& hit : hits) {
      if (hit.fits) records_.push_back(hit.subject);
    }
  }

  StatePtr next() {
    if (taken_ == loaded_.size()) {
      loaded_ = reading_.store.current_of_first(std::span(records_).subspan(passed_));
      passed_ += loaded_.size();
      taken_ = 0;
      reading_.premised.clear();
      if (loaded_.size() > 1) preload_values(reading_, loaded_, fields_);
    }
    return loaded_[taken_++];
  }

 private:
  const Reading& reading_;
  const std::set<const Field*>& fields_;
  std::vector<std::string> records_;
  size_t passed_ = 0;
  std::vector<StatePtr> loaded_;
  size_t taken_ = 0;
};

}  // namespace

Search::Search(const Reading& reading, const Json& where)
    : reading_(reading), indexed_revision_(reading.store.indexed_revision(reading.definition->name)) {
  if (where.is_null()) return;
  if (!where.is_object()) throw malformed("where must be an object from fields to values");
  for (const auto& [name, wanted] : where.as_object()) add_condition(name, wanted);
}

bool Search::has_index(const Column& column) const {
  if (column.field == nullptr) return column.kind == Column::kId && indexed_revision_ > 0;
  return column.field->is_indexed() && column.field->indexed_since <= indexed_revision_;
}

void Search::add_condition(const std::string& name, const Json& wanted) {
  const Condition& condition = conditions_.emplace_back(condition_on(reading_, name, wanted));
  const Field* field = condition.column.kind == Column::kIdOrTitle ? title_field(reading_) : condition.column.field;
  if (field != nullptr) fields_.insert(field);
  if (has_index(condition.column)) {
    check_enum(condition);
    add_term(condition);
  }
  if (condition.column.kind != Column::kCreatedAt) return;
  for (const auto& [test, operand] : condition.tests) {
    if (test == "gt" || test == "gte") created_from_ = std::max(created_from_, from_json<Timestamp>(operand));
    if (test == "lt" || test == "lte") created_until_ = std::min(created_until_, from_json<Timestamp>(operand));
  }
}

void Search::check_enum(const Condition& condition) const {
  const Field* field = condition.column.field;
  if (field == nullptr || field->allowed.empty()) return;
  for (const Json::Member& test : condition.tests) {
    for (const Json& value : is_range_test(test.first) ? Json::Array() : operands_of(test)) {
      if (value.is_null() || std::ranges::count(field->allowed, value) > 0) continue;
      // Records can still hold a value that has been removed from the enum.
      const IndexQuery holders{reading_.definition->name, field->name, indexing::key_of(value)};
      if (!reading_.store.find(holders).empty()) continue;
      throw malformed(fmt::format("{} is never {}; its values are: {}", field->name, in_quotes(spelled(value)),
                                  spelled(field->allowed)));
    }
  }
}

void Search::add_term(const Condition& condition) {
  const Column& column = condition.column;
  if (column.holds_value()) {
    const std::vector<KeyRange> ranges = indexing::key_ranges(condition.tests);
    if (is_one_key(ranges)) terms_.push_back({column.field != nullptr ? column.name : indexing::kIds, ranges[0].first});
    return;
  }
  for (const Json::Member& test : condition.tests) {
    if (std::string key = key_of_states(test); !key.empty()) terms_.push_back({column.name, std::move(key)});
  }
}

bool Search::order_by(const Column& column, bool descending) {
  if (column.kind != Column::kCreatedAt && !has_index(column)) return false;
  descending_ = descending;
  if (column.kind == Column::kCreatedAt) return true;
  list_ = column.field != nullptr ? column.name : indexing::kIds;
  const auto condition =
      std::ranges::find(conditions_, column.name, [](const Condition& its) { return its.column.name; });
  ranges_ = indexing::key_ranges(condition != conditions_.end() ? condition->tests : Json::Object());
  if (descending) {
    std::ranges::reverse(ranges_);
    const auto has_values = [](const KeyRange& range) { return range.first < indexing::kNoValue; };
    std::ranges::rotate(ranges_, std::ranges::find_if(ranges_, has_values));
  }
  return true;
}

std::string Search::order_by_range() {
  for (const auto& [column, tests] : conditions_) {
    const bool is_range = column.holds_value() && has_index(column) && !is_one_key(indexing::key_ranges(tests));
    if (is_range && order_by(column, false)) return column.name;
  }
  return "";
}

void Search::require_available(const Field& task) {
  task_ = &task;
  if (!has_index({.field = &task})) return;
  list_ = indexing::queue_of(task.name);
  ranges_ = {{{indexing::kReady}, {indexing::kReady, indexing::kTop}}};
}

bool Search::fits(const RecordState& state) const {
  if (!state.exists() || state.damaged_seq || state.expired(reading_.time.now)) return false;
  return unless_damaged([&] {
    return std::ranges::all_of(conditions_, [&](const Condition& its) { return meets(reading_, state, its); }) &&
           (task_ == nullptr || is_available(state_of_task(reading_, state, *task_)));
  });
}

SearchPlace Search::start_of(const KeyRange& range) const {
  if (descending_) return {range.last, {0, list_.empty() ? created_until_ + Duration(1) : Timestamp::max()}};
  return {range.first, {0, (list_.empty() ? created_from_ : Timestamp()) - Duration(1)}};
}

std::vector<IndexHit> Search::scan(const SearchPlace& place, const KeyRange& range, const IndexTerm* term,
                                   int64_t limit) const {
  IndexQuery query{.class_name = reading_.definition->name,
                   .list = list_,
                   .key = place.key,
                   .after = place.within,
                   .last_key = descending_ ? range.first : range.last,
                   .descending = descending_,
                   .limit = limit,
                   .due_by = has_queue() ? reading_.time.now : Timestamp::max()};
  std::ranges::copy_if(terms_, std::back_inserter(query.also), [&](const IndexTerm& other) { return &other != term; });
  if (term == nullptr) return reading_.store.find(query);

  if (!list_.empty()) query.also.push_back({list_, place.key, place.within.rank});
  query.list = term->list;
  query.key = term->key;
  query.last_key.reset();
  query.after.rank = 0;
  std::vector<IndexHit> hits = reading_.store.find(query);
  for (IndexHit& hit : hits) {
    hit.key = place.key;
    hit.place.rank = place.within.rank;
  }
  return hits;
}

bool Search::offer(const IndexHit& hit, const StatePtr& state, const std::function<bool(const StatePtr&)>& take) {
  if (!state || state->epoch != hit.place.epoch) return true;
  if (fits(*state)) return take(state);
  const auto must_wait = [&] {
    const TaskState found = state_of_task(reading_, *state, *task_);
    return found == TaskState::kBlocked || found == TaskState::kDelayed;
  };
  if (has_queue() && !state->damaged_seq && unless_damaged(must_wait)) misplaced_.push_back(state->record);
  return true;
}

bool Search::run_through(const KeyRange& range, SearchPlace& place, int64_t& budget,
                         const std::function<bool(const StatePtr&)>& take) {
  // Within one key and rank, all lists have the same order. They take turns to drive the scan, so the rarest term
  // advances it furthest. The list of all records has no turn if there is a term.
  std::vector<const IndexTerm*> drivers(list_.empty() && !terms_.empty() ? 0 : 1);
  for (const IndexTerm& term : terms_) drivers.push_back(&term);
  int64_t limit = kFirstHits;
  for (size_t turn = 0; budget > 0 || turn % drivers.size() != 0; ++turn) {
    ReadPool::give_way();
    const IndexTerm* term = drivers[turn % drivers.size()];
    const std::vector<IndexHit> hits = scan(place, range, term, limit);
    HitStates states(reading_, hits, fields_);
    for (const IndexHit& hit : hits) {
      const Timestamp created = hit.place.created_at;
      if (list_.empty() && (descending_ ? created < created_from_ : created > created_until_)) return true;
      ReadPool::count_work(1);
      if (hit.fits && (budget-- <= 0 || !offer(hit, states.next(), take))) return false;
      place = {hit.key, hit.place};
    }
    if (std::ssize(hits) < limit) {
      if (term == nullptr || list_.empty()) return true;
      place.within.created_at = descending_ ? Timestamp(Duration(-1)) : Timestamp::max();
    }
    budget -= std::ranges::count(hits, false, &IndexHit::fits) / kEntriesPerRecord;
    limit = std::min(limit * 4, kMostHits);
  }
  return false;
}

std::optional<SearchPlace> Search::run(const std::optional<SearchPlace>& place, int64_t budget,
                                       const std::function<bool(const StatePtr&)>& take) {
  const auto holds_place = [&](const KeyRange& range) { return range.first <= place->key && place->key <= range.last; };
  const auto first = place ? std::ranges::find_if(ranges_, holds_place) : ranges_.begin();
  if (place && first == ranges_.end()) throw malformed("the cursor is from another filter; start again without it");
  for (auto range = first; range != ranges_.end(); ++range) {
    SearchPlace reached = place && range == first ? *place : start_of(*range);
    if (!run_through(*range, reached, budget, take)) return reached;
  }
  return std::nullopt;
}

bool Search::agree(const Json& where, const RecordState& one, const RecordState& other) {
  if (one.epoch != other.epoch || one.redaction_seq != other.redaction_seq) return false;
  return where.is_null() || std::ranges::all_of(where.as_object(), [&](const Json::Member& condition) {
           if (condition.first == "id_or_title" && one.field("title") != other.field("title")) return false;
           if (condition.first == "updated_at" && one.digest != other.digest) return false;
           return one.field(condition.first) == other.field(condition.first);
         });
}

}  // namespace kslate
