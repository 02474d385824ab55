#include "engine/read/reviews.h"

#include "engine/read/search.h"
#include "engine/read/sources.h"
#include "engine/read/value_requests.h"

namespace kslate {
namespace {

/// Whether the field, while it is unwritten, waits for the caller to look at its record and decide.
bool awaits_decision(const Reading& reading, const Field& field) {
  const auto can_read = [&](const std::string& name) { return reading.access.can_read(name); };
  if (!reading.access.can_write(field.name) || !can_read(field.name)) return false;
  if (field.mode != Mode::kAuthority) return field.needs_basis && field.mode != Mode::kTask;
  // An authority that can be asked for, or that depends on nothing, waits only where it has been requested.
  const auto may_ask = [&](const Role& role) {
    return std::ranges::count(role.request, field.name) + std::ranges::count(role.request, "*") > 0;
  };
  return !field.depends_on.empty() && std::ranges::all_of(field.depends_on, can_read) &&
         std::ranges::none_of(reading.definition->roles, may_ask);
}

void add_sources(Reading& reading, std::vector<api::Undecided>& items) {
  std::vector<std::string> records;
  std::ranges::transform(items, std::back_inserter(records), &api::Undecided::record);
  for (auto item = items.begin(); auto& counts : count_sources(reading, records)) item++->sources = std::move(counts);
}

}  // namespace

api::Reviews list_reviews(Reading& reading, const api::ListReviews& request) {
  reading.note_nothing();
  const auto limit = static_cast<size_t>(api::Paged{request.limit}.page_size());
  api::Reviews reviews;
  std::set<std::pair<std::string, std::string>> requested;
  size_t bytes = 0;
  api::ListValueRequests next{{limits::kPageRows}};
  do {
    ReadPool::give_way();
    api::ValueRequests page = list_value_requests(reading, next);
    for (api::ShownRow& shown : page.requests) {
      const Row row = decode_row(shown);
      requested.emplace(row.record, row.field);
      ++reviews.request_count;
      if (reviews.requests.size() == limit || bytes > reading.page_bytes) continue;
      bytes += weight_of(shown);
      reviews.requests.push_back({row.record, row.epoch, row.field, row.at, std::move(shown)});
    }
    next.cursor = std::move(page.next);
  } while (!next.cursor.empty());

  for (const Field& field : reading.definition->fields) {
    if (!awaits_decision(reading, field)) continue;
    Search search(reading, Json::object({{field.name, nullptr}}));
    const size_t room = reviews.results.size() + limit;
    search.run({}, INT64_MAX, [&](const StatePtr& state) {
      const auto is_unwritten = [&](const std::string& input) { return state->field(input).version == 0; };
      if (requested.contains({state->record, field.name}) || std::ranges::any_of(field.depends_on, is_unwritten))
        return true;
      ++reviews.result_count;
      if (reviews.results.size() < room)
        reviews.results.push_back({state->record, state->epoch, field.name, *state->created_at});
      return true;
    });
  }
  std::ranges::sort(reviews.results, {},
                    [](const api::Undecided& result) { return std::tie(result.at, result.record, result.field); });
  reviews.results.resize(std::min(reviews.results.size(), limit));
  add_sources(reading, reviews.requests);
  add_sources(reading, reviews.results);
  return reviews;
}

}  // namespace kslate
