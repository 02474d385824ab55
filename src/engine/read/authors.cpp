#include "engine/read/authors.h"

#include <fmt/core.h>

#include "engine/chains/rows.h"
#include "engine/read/history.h"
#include "engine/read/provenance.h"

namespace kslate {
namespace {

/// A page ends with the class in which it reaches this many writes. A walk from them then has room for what follows.
constexpr int64_t kWritesPerPage = 100;

struct AuthorsPage {
  /// The applied writes that gave a field a version.
  std::vector<Row> rows;
  int64_t hidden_classes = 0;
  std::string next;
};

/// A cursor is `CURSOR.CLASS`, where the first part is that of the class's history.
AuthorsPage load_page(Services& services, const Pending& pending, const api::ByAuthor& request) {
  const size_t dot = request.cursor.find('.');
  if (!request.cursor.empty() && dot == std::string::npos) throw foreign_cursor();
  const std::string first_class = request.cursor.substr(dot + 1);
  const CatalogPtr catalog = services.classes.catalog();
  AuthorsPage page;
  for (const auto& [name, definition] : catalog->classes) {
    const Access access(*definition, pending.who());
    page.hidden_classes += access.admitted() && access.can_read_every_field() ? 0 : 1;
    if (!access.admitted() || name < first_class || !page.next.empty()) continue;
    if (std::ssize(page.rows) >= kWritesPerPage) {
      page.next = '.' + name;
      continue;
    }
    Reading reading(services, pending, name);
    const api::Rows history =
        read_class_history(reading, {{kWritesPerPage, name == first_class ? request.cursor.substr(0, dot) : ""},
                                     {.author = request.author, .outcome = std::string(kApplied)},
                                     request.since});
    for (const Json& shown : history.rows) {
      if (Row row = decode_row(shown); row.moves_version()) page.rows.push_back(std::move(row));
    }
    if (!history.next.empty()) page.next = history.next + '.' + name;
  }
  return page;
}

/// Finds the last value from before the author's run of writes, and the put that brings it back.
void plan_put(Store& store, const RecordState& state, const Field& field, const api::ByAuthor& request,
              api::RevertStep& step) {
  const FieldState& current = state.field(field.name);
  for (int64_t count = current.count() - 1; count > 0; --count) {
    const CheckedRow earlier = load_version(store, state, field.name, version_after(current.skips, count));
    if (earlier.row.author == request.author && earlier.row.at >= request.since.value_or(Timestamp())) continue;
    const std::optional<Json> value = earlier.value();
    if (!value || value == load_version(store, state, field.name, current.version).value()) {
      step.skipped = value ? "it has its earlier value" : "its earlier value is erased";
      return;
    }
    Json write = Json::object({{"value", *value}, {"epoch", state.epoch}});
    if (field.mode == Mode::kVersioned) write.add("expected_version", current.version);
    // A soft field takes no expected version, so a premise guards it. With a list, none is inferred.
    std::vector<Premise> premises;
    if (field.mode == Mode::kSoft || field.needs_premises) premises.push_back({field.name, current.version});
    write.add("based_on", to_json(premises));
    write.add("evidence", fmt::format("reverts {}, back to version {}", request.author, *earlier.row.version));
    step.restores = earlier.row.version;
    step.write = {std::move(write)};
    return;
  }
  step.skipped = "it had no earlier value";
}

/// Nothing if the write has left nothing to undo, or a later write of the author's stands for it.
std::optional<api::RevertStep> step_for(const Reading& reading, const Row& row, const api::ByAuthor& request) {
  const StatePtr state = reading.live_chain_of(row.record);
  const Field* field = reading.catalog->require(class_of(row.record))->field(row.field);
  if (!state || state->epoch != row.epoch || field == nullptr) return std::nullopt;
  const FieldState& current = state->field(row.field);
  const bool is_current = current.version == row.version;
  api::RevertStep step{row.record, row.field, *row.version};
  if (field->mode == Mode::kAppend) {
    step.skipped = "a list keeps its entries; redact this one if need be";
  } else if (field->holds_one_value() && is_current) {
    plan_put(reading.store, *state, *field, request, step);
  } else if (field->holds_one_value() && current.author != request.author) {
    step.skipped = "someone else has written it since";
  } else if (is_current && current.done) {
    step.skipped = "the task is done; retry it if need be";
  } else if (is_current && current.authority == authority_states::kGranted) {
    step.skipped = "the grant is open; revoke it if need be";
  } else {
    return std::nullopt;
  }
  return step;
}

}  // namespace

api::AuthorsWrites read_author_impact(Services& services, const Pending& pending, const api::AuthorImpact& request) {
  AuthorsPage page = load_page(services, pending, request);
  api::AuthorsWrites answer;
  if (!page.rows.empty()) {
    Reading reading(services, pending, std::string(class_of(page.rows.front().record)));
    answer = impact_of_writes(reading, page.rows);
  }
  answer.hidden_classes = page.hidden_classes;
  answer.next = std::move(page.next);
  return answer;
}

api::RevertSteps plan_revert(Services& services, const Pending& pending, const api::RevertPlan& request) {
  AuthorsPage page = load_page(services, pending, request);
  api::RevertSteps plan{.hidden_classes = page.hidden_classes, .next = std::move(page.next)};
  if (page.rows.empty()) return plan;
  const Reading reading(services, pending, std::string(class_of(page.rows.front().record)));
  std::set<std::pair<std::string, std::string>> planned;
  for (const Row& row : page.rows) {
    if (row.op != ops::kAppend && !planned.emplace(row.record, row.field).second) continue;
    if (auto step = step_for(reading, row, request)) plan.steps.push_back(std::move(*step));
  }
  return plan;
}

}  // namespace kslate
