#include "engine/read/listing.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/text.h"
#include "engine/chains/rows.h"
#include "engine/read/records.h"
#include "engine/read/search.h"
#include "engine/read/tasks.h"

namespace kslate {
namespace {

using Take = std::function<bool(const StatePtr&)>;

/// A cursor is `CREATED.EPOCH`, and then `.KEY.ORDER` unless the records come oldest first.
std::string cursor_of(const std::optional<SearchPlace>& place, const std::string& order) {
  if (!place) return "";
  const std::string cursor =
      fmt::format("{}.{}", place->within.created_at.time_since_epoch().count(), place->within.epoch);
  return order.empty() ? cursor : fmt::format("{}.{}.{}", cursor, place->key, order);
}

std::optional<SearchPlace> place_at(const std::string& cursor, const std::string& order) {
  if (cursor.empty()) return std::nullopt;
  std::vector<std::string> parts = absl::StrSplit(cursor, absl::MaxSplits('.', 3));
  const auto created = parse_integer(parts[0]);
  if (!created || parts.size() % 2 != 0 || !is_plain_text(cursor)) throw foreign_cursor();
  parts.resize(4);
  if (parts[3] != order) throw malformed("the cursor is from another order; start again without it");
  return SearchPlace{parts[2], {0, Timestamp(Duration(*created)), parts[1]}};
}

/// Like `Search::run`, in the order of a column that has no index. It looks at every record that fits, and keeps the
/// first `count` after `place`.
std::optional<SearchPlace> run_sorted(const Reading& reading, Search& search, const Column& column, bool descending,
                                      std::optional<SearchPlace> place, size_t count, const Take& take) {
  const auto precedes = [descending](const SearchPlace& one, const SearchPlace& other) {
    const bool has_value = one.key < indexing::kNoValue;
    if (has_value != (other.key < indexing::kNoValue)) return has_value;
    return descending ? other.tied() < one.tied() : one.tied() < other.tied();
  };
  std::map<SearchPlace, StatePtr, decltype(precedes)> first(precedes);
  search.run({}, INT64_MAX, [&](const StatePtr& state) {
    SearchPlace its{key_in(reading, *state, column), {0, *state->created_at, state->epoch}};
    if (!place || precedes(*place, its)) first.emplace(std::move(its), state);
    if (first.size() > count) first.erase(std::prev(first.end()));
    return true;
  });
  for (const auto& [its, state] : first) {
    if (!take(state)) return place;
    place = its;
  }
  return first.size() == count ? place : std::nullopt;
}

/// Gives `take` the records of one page in the request's order, and returns the next page's cursor.
std::string run_page(const Reading& reading, Search& search, const api::ListRecords& request, const Take& take) {
  if (request.order.empty()) {
    const std::string order = search.order_by_range();
    return cursor_of(search.run(place_at(request.cursor, order), kScannedPerPage, take), order);
  }
  const bool descending = request.order.starts_with('-');
  const Column column = column_named(reading, request.order.substr(descending ? 1 : 0));
  if (!column.holds_value())
    throw malformed("order takes a versioned or soft field, id, created_at, updated_at or expires_at");
  const std::optional<SearchPlace> place = place_at(request.cursor, request.order);
  return cursor_of(search.order_by(column, descending)
                       ? search.run(place, kScannedPerPage, take)
                       : run_sorted(reading, search, column, descending, place, request.page_size() + 1, take),
                   request.order);
}

}  // namespace

api::Records list_records(Reading& reading, const api::ListRecords& request) {
  Search search(reading, request.where.value_or(Json()));
  if (!request.task.empty() || !request.state.empty()) {
    if (request.task.empty() || request.state.empty() || reading.readable_field(request.task).mode != Mode::kTask) {
      throw malformed(fmt::format("give both task, a task field, and state, one of: {}, {}",
                                  fmt::join(kTaskStates.names, ", "), kOutdated));
    }
    search.add_condition(request.task, request.state);
  }

  const std::vector<const Field*> fields = fields_to_show(reading, request.fields);
  search.will_show(fields);
  std::vector<api::Record> records;
  size_t bytes = 0;
  std::string next = run_page(reading, search, request, [&](const StatePtr& state) {
    if (std::ssize(records) == request.page_size() || bytes > reading.page_bytes) return false;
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

api::Counts count_records(Reading& reading, const api::CountRecords& request) {
  Search search(reading, request.where.value_or(Json()));
  std::vector<const Field*> fields = reading.readable_fields();
  std::erase_if(fields,
                [](const Field* field) { return field->mode != Mode::kTask && field->mode != Mode::kAuthority; });
  api::Counts counts;
  for (const Field* field : fields) counts.states[field->name];
  const auto count = [&](const StatePtr& state) {
    ++counts.total;
    for (const Field* field : fields) {
      for (const Json& name : state_names(reading, *state, *field, true))
        ++counts.states[field->name][name.as_string()];
    }
    return true;
  };
  const std::string order = search.order_by_range();
  counts.next = cursor_of(search.run(place_at(request.cursor, order), kScannedPerPage, count), order);
  return counts;
}

}  // namespace kslate
