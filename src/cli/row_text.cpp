#include "cli/row_text.h"

#include <fmt/format.h>

#include "cli/commands.h"
#include "rules/premises.h"

namespace kslate::cli {
namespace {

void print_detail(std::string_view text) { print_line(fmt::format("      {}", text), Colour::kFaint); }

const Json* payload_member(const CheckedRow& checked, std::string_view name) {
  return checked.payload ? checked.payload->find(name) : nullptr;
}

std::string version_label(const Row& row) { return row.writes_field() ? fmt::format("v{}", *row.version) : "--"; }

std::string subject(const Row& row) {
  if (!row.field.empty()) return row.field;
  return row.role.empty() ? "-" : fmt::format("({})", row.role);
}

std::string premises_text(const Row& row) {
  std::vector<std::string> items;
  items.reserve(row.based_on.size());
  for (const Premise& premise : row.based_on) {
    const std::string note = premise.kind.empty() && premise.inferred ? "inferred" : premise.kind;
    items.push_back(fmt::format("{}@{}{}", premise_name(premise.record, premise.field), premise.version,
                                note.empty() ? "" : " (" + note + ")"));
  }
  return fmt::format("based_on: {}", fmt::join(items, ", "));
}

void print_basis(const CheckedRow& checked) {
  const Row& row = checked.row;
  if (const Json* evidence = payload_member(checked, "evidence")) print_detail("evidence: " + evidence->as_string());
  if (!row.based_on.empty()) print_detail(premises_text(row));
  for (const auto& [record, digest, store] : row.cites)
    print_detail(fmt::format("cites: {}{}{}@{}", store, store.empty() ? "" : ":", record, digest));
  if (const Json* error = row.failed ? payload_member(checked, "value") : nullptr)
    print_detail("error: " + spelled(*error));
  if (row.retry_at) print_detail("not before: " + local_time(*row.retry_at));
  if (row.answers) print_detail(fmt::format("answers: request {}", *row.answers));
  if (row.requests_value()) print_detail(fmt::format("request: {}", row.seq));
  if (!row.to.empty())
    print_detail(fmt::format("{}: to {} until {}", row.op, row.to, local_time(*row.grant_expires_at)));
  print_detail(fmt::format("identity: {} ({})", row.author, row.identity_strength));
  if (!row.traceparent.empty()) print_detail("traceparent: " + row.traceparent);
  if (const Json* invocation = payload_member(checked, "invocation")) {
    print_detail("invocation (writer-asserted): " + compact(*invocation));
  }
}

std::string what_was_written(const CheckedRow& checked) {
  if (const Json* value = payload_member(checked, "value"); value != nullptr && !checked.row.failed)
    return compact(*value);
  if (!checked.payload) return "(redacted)";
  const Row& row = checked.row;
  return row.took_over_from.empty() ? row.op : fmt::format("{} from {}", row.op, row.took_over_from);
}

void print_blame_line(const Row& row, std::string_view ending, Colour colour) {
  print_line(fmt::format("{:<3} {}  {:<21} {}", version_label(row), local_time(row.at), row.author, ending), colour);
}

void print_blamed_refusal(const std::string& field, const Row& row) {
  print_blame_line(row, "REJECTED " + row.outcome, Colour::kRed);
  const Moved* moved = row.moved_of(field);
  if (row.field != field && moved != nullptr) {
    print_detail(fmt::format("write: {}  {}  (moved to v{}{})", subject(row), premises_text(row),
                             moved->current_version, moved->at ? " at " + local_time(*moved->at) : ""));
  } else if (!row.based_on.empty()) {
    print_detail(premises_text(row));
  }
}

}  // namespace

void print_history_row(const CheckedRow& checked, bool name_record) {
  const Row& row = checked.row;
  print_line(fmt::format("{:<4} {}  {:<20} {:<22} {:<6} {}", version_label(row), local_time(row.at), subject(row),
                         row.author, row.op, row.outcome),
             row.applied() ? Colour::kPlain : Colour::kRed);
  if (name_record) print_detail(fmt::format("record: {} (seq {})", row.record, row.seq));
  if (row.target) print_detail(fmt::format("target: seq {}", *row.target));
  if (!checked.payload && !row.saves_checkpoint()) print_detail("redacted");
  print_basis(checked);
}

void print_whole_row(const CheckedRow& checked) {
  print_history_row(checked, true);
  print_detail("at: " + format_time(checked.row.at));
  if (const std::optional<Json> value = checked.value()) print_detail("value: " + compact(*value));
}

void print_blame(const std::string& field, const Json& definition, const std::vector<CheckedRow>& rows) {
  print_line(fmt::format("{}  ({}{})", field, definition.text("mode"),
                         definition.text("evidence") == "required" ? ", evidence required" : ""),
             Colour::kBold);
  const Row* successor = nullptr;
  for (const CheckedRow& checked : rows) {
    const Row& row = checked.row;
    if (!row.moves_version()) continue;
    print_blame_line(row, what_was_written(checked), Colour::kPlain);
    print_basis(checked);
    if (successor != nullptr && row.op != ops::kAppend) {
      const auto stood = std::chrono::round<std::chrono::seconds>(successor->at - row.at);
      print_detail(fmt::format("superseded by v{} after {}", *successor->version,
                               stood.count() == 0 ? "0s" : format_duration(stood)));
    }
    successor = &row;
  }
  for (const CheckedRow& checked : rows) {
    if (!checked.row.applied()) print_blamed_refusal(field, checked.row);
  }
}

}  // namespace kslate::cli
