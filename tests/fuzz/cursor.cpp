#include <algorithm>

#include "gateway.h"
#include "target.h"

namespace kslate::fuzz {

/// Gives the cursor to every operation that takes one. `@` at its start stands for the record's epoch.
void try_input(std::string_view input) {
  std::string cursor(input);
  if (cursor.starts_with('@')) cursor.replace(0, 1, run_checked(call_on(Op::kGetRecord, "c/a")).body.text("epoch"));
  for (const Operation& operation : operations()) {
    if (std::ranges::find(operation.parameters, "cursor", &Parameter::name) == operation.parameters.end()) continue;
    run_checked({.op = operation.op,
                 .class_name = "c",
                 .id = operation.names_record() ? "a" : "",
                 .field = operation.names_field() ? "log" : "",
                 .query = {{"cursor", cursor}}});
  }
}

}  // namespace kslate::fuzz
