#include <algorithm>

#include "gateway.h"
#include "target.h"

namespace kslate::fuzz {

/// Gives the cursor to every operation that takes one. `@` at its start stands for the record's epoch.
void try_input(std::string_view input) {
  std::string cursor(input);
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

}  // namespace kslate::fuzz
