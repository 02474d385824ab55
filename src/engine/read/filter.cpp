#include "engine/read/filter.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/chains/index_keys.h"
#include "engine/read/tasks.h"
#include "engine/read/values.h"
#include "rules/comparison.h"

namespace kslate {
namespace {

constexpr Spellings<Column::Kind, 6> kOwnColumns{{"", "id", "created_at", "updated_at", "expires_at", "id_or_title"}};

std::optional<Timestamp> time_in(const Reading& reading, const RecordState& state, Column::Kind kind) {
  if (kind == Column::kCreatedAt) return state.created_at;
  if (kind == Column::kExpiresAt) return reading.time.on_wall(state.expires_at);
  std::optional<Timestamp> latest = state.created_at;
  for (const auto& [name, field] : state.fields) {
    if (reading.access.can_read(name)) latest = std::max(latest, field.at);
  }
  return latest;
}

Subject subject_in(const Reading& reading, const RecordState& state, const Column& column, bool with_outdated) {
  if (column.kind == Column::kId) return {.values = Json::Array(1, id_of(state.record))};
  if (column.kind == Column::kIdOrTitle) {
    const Field* title = title_field(reading);
    Json::Array names;
    if (title != nullptr) names = subject_in(reading, state, {title->name, Column::kField, title}, false).values;
    names.emplace(names.begin(), id_of(state.record));
    return {.values = std::move(names)};
  }
  if (column.field == nullptr) {
    const auto time = time_in(reading, state, column.kind);
    return {!time, Json::Array(time ? 1 : 0, to_json(time))};
  }
  Subject subject{.is_unwritten = state.field(column.name).version == 0};
  if (column.field->mode == Mode::kTask || column.field->mode == Mode::kAuthority) {
    subject.values = state_names(reading, state, *column.field, with_outdated);
  } else if (column.field->mode == Mode::kAppend) {
    // A list is only ever compared with null.
    subject.values.resize(subject.is_unwritten ? 0 : 1);
  } else if (!subject.is_unwritten) {
    const ValuePtr value = current_value(reading, state, column.name);
    if (value->shown.payload.value) subject.values.push_back(*value->shown.payload.value);
  }
  return subject;
}

void check_state(const Field& field, const std::string& test, const Json& operand) {
  using namespace authority_states;
  std::vector<std::string_view> names{kGranted, kExpired, kSpent, kRevoked};
  if (field.mode == Mode::kTask) {
    names.assign(kTaskStates.names.begin(), kTaskStates.names.end());
    names.push_back(kOutdated);
  }
  if (!is_range_test(test) && operand.is_string() && std::ranges::count(names, operand.as_string()) > 0) return;
  throw malformed(
      fmt::format("where can compare {} only with null, or with its states: {}", field.name, fmt::join(names, ", ")));
}

void check_field_operand(const Field& field, const std::string& test, const Json& operand) {
  if (field.mode == Mode::kAppend) throw malformed(fmt::format("where can compare {} only with null", field.name));
  if (!field.holds_one_value()) return check_state(field, test, operand);
  const bool fits_type = has_type(operand, field.type) || (field.type == ValueType::kInteger && operand.is_number());
  if (!is_range_test(test) || fits_type) return;
  throw malformed(fmt::format("{} is of the type {}, so {} cannot compare it with {}", field.name,
                              kValueTypes(field.type), test, in_quotes(compact(operand))));
}

/// Checks an operand, and spells a time as the record's own times are spelled.
void settle_operand(const Column& column, const std::string& test, Json& operand) {
  if (operand.is_null()) return;
  if (column.field != nullptr) return check_field_operand(*column.field, test, operand);
  if (!operand.is_string()) throw malformed(fmt::format("where compares {} with a string", column.name));
  if (column.kind == Column::kId || column.kind == Column::kIdOrTitle || test == "prefix" || test == "contains") return;
  const auto time = operand.as_string().find('-') == 4 ? parse_time(operand.as_string()) : std::nullopt;
  if (!time) throw malformed(fmt::format("where compares {} with a time such as 2026-01-31T09:00:00Z", column.name));
  operand = format_time(*time);
}

}  // namespace

const Field* title_field(const Reading& reading) {
  const Field* title = reading.definition->field("title");
  return title != nullptr && title->holds_one_value() && reading.access.can_read(title->name) ? title : nullptr;
}

Column column_named(const Reading& reading, const std::string& name) {
  const auto own = kOwnColumns.parse(name);
  if (own && own != Column::kField && reading.definition->field(name) == nullptr) return {name, *own};
  return {name, Column::kField, &reading.readable_field(name)};
}

std::string key_in(const Reading& reading, const RecordState& state, const Column& column) {
  const auto [is_unwritten, values] = subject_in(reading, state, column, false);
  if (is_unwritten) return indexing::kUnwritten;
  return values.empty() ? indexing::kNoValue : indexing::key_of(values.front());
}

Condition condition_on(const Reading& reading, const std::string& name, const Json& wanted) {
  Condition condition{column_named(reading, name), tests_of(name, wanted)};
  for (auto& [test, operand] : condition.tests) {
    for (Json& item : test == "in" ? std::span(operand.as_array()) : std::span(&operand, 1))
      settle_operand(condition.column, test, item);
  }
  return condition;
}

bool meets(const Reading& reading, const RecordState& state, const Condition& condition) {
  const auto names_outdated = [](const Json::Member& test) {
    return std::ranges::count(operands_of(test), Json(kOutdated)) > 0;
  };
  const bool with_outdated = !condition.column.holds_value() && std::ranges::any_of(condition.tests, names_outdated);
  return passes(condition.tests, subject_in(reading, state, condition.column, with_outdated));
}

}  // namespace kslate
