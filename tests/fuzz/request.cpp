#include <absl/strings/str_split.h>

#include <algorithm>

#include "gateway.h"
#include "rest/routes.h"
#include "target.h"

namespace kslate::fuzz {

namespace {

/// Gives the cursor to every operation that takes one. `@` at its start stands for the record's epoch.
void try_cursor(std::string cursor) {
  if (cursor.starts_with('@'))
    cursor.replace(0, 1, run_checked(decode(call_on(op<api::GetRecord>(), "c/a"))).answer.text("epoch"));
  for (const Op operation : operations()) {
    if (std::ranges::count(operation->parameters, "cursor", &Parameter::name) == 0) continue;
    run_checked(decode({.op = operation,
                        .class_name = "c",
                        .id = operation->names_record() ? "a" : "",
                        .field = operation->names_field() ? "log" : "",
                        .members = Json::object({{"cursor", cursor}})}));
  }
}

}  // namespace

/// Each line is `METHOD TARGET BODY`. An input with no space in it is a cursor.
void try_input(std::string_view input) {
  if (input.find(' ') == std::string_view::npos) return try_cursor(std::string(input));
  for (const std::string& line : lines_of(input)) {
    std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(' ', 2));
    parts.resize(3);
    rest::Routed found;
    try {
      found = rest::route(operations(), parts[0], parts[1]);
    } catch (const Refusal& refusal) {
      parse_json(compact(refusal.body()));
      continue;
    }
    if (!found.allowed_instead.empty()) continue;
    run_checked(rest::decode_with_body(std::move(found.call), parts[2]));
  }
}

}  // namespace kslate::fuzz
