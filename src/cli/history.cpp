// The commands that list rows, newest first.

#include "cli/calls.h"
#include "cli/row_text.h"

namespace kslate::cli {
namespace {

/// Follows a paged answer's cursors, and checks each row. Returns the answer with the rows of all its pages.
Json gather_rows(Client& client, const Call& call, std::optional<int64_t> limit, std::vector<CheckedRow>& rows) {
  Json::Array shown;
  const auto take = [&](const Json& row) {
    CheckedRow checked = check_shown_row(row);
    if (!rows.empty() && rows.back().row.epoch == checked.row.epoch && rows.back().row.seq == checked.row.seq + 1)
      check_link(checked, rows.back());
    rows.push_back(std::move(checked));
    shown.push_back(row);
  };
  Json last_page = client.for_each(call, "rows", take, limit);
  return last_page.set("rows", std::move(shown));
}

void history(const Input& input) {
  const bool whole_class = input.text("RECORD").find('/') == std::string::npos;
  if (!whole_class && !input.text("--since").empty()) throw UsageError("--since is for a class, not a record");
  Call call = call_for(whole_class ? op<api::ClassHistory>() : op<api::History>(), input);
  std::vector<CheckedRow> rows;
  const Json answer = gather_rows(*connect(input), call, input.count("--limit"), rows);
  if (input.wants_json()) return print_json(answer);
  for (const CheckedRow& row : rows) print_history_row(row, whole_class);
}

void blame(const Input& input) {
  const Call call = call_for(op<api::Blame>(), input);
  const auto client = connect(input);
  std::vector<CheckedRow> rows;
  const Json answer = gather_rows(*client, call, input.count("--limit"), rows);
  if (input.wants_json()) return print_json(answer);
  const Json definition = client->ask({.op = op<api::GetClass>(), .class_name = call.class_name});
  print_blame(call.field, definition.at("fields").at(call.field), rows);
}

}  // namespace

void add_history_commands(Commands& commands) {
  const Argument limit = number_argument("--limit", "At most this many rows", 1);
  const Arguments filters{{"--since", "For a class: an RFC 3339 time, or how long ago, as in 2h", Argument::kOptional},
                          {"--field", "Only this field's", Argument::kOptional},
                          {"--author", "Only this identity's", Argument::kOptional},
                          {"--outcome", "APPLIED, refused, or an error code", Argument::kOptional},
                          limit};
  commands.push_back({"Audit", "history", "List writes and refusals, newest first",
                      record_arguments("CLASS/ID, or a whole CLASS") + filters, history});
  commands.push_back({"Audit", "blame", "Show who set a field, on what basis, and what that refused",
                      record_arguments() + Arguments{kField, limit}, blame});
}

}  // namespace kslate::cli
