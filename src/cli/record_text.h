#pragma once

#include "json/json.h"

// Records as people read them. Each function takes the JSON of an answer.
namespace kslate::cli {

void print_record(const Json& record);
void print_fields(const Json& fields);
void print_field(std::string_view name, const Json& field);

/// A member that is a time, as local time.
std::string time_in(const Json& object, std::string_view name);

}  // namespace kslate::cli
