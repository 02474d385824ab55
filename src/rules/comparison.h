#pragma once

#include "json/json.h"

// How filters, orders and indexes compare values.
namespace kslate {

/// Text whose order is that of the values: booleans, then numbers, then strings by their bytes. A string that is an RFC
/// 3339 time counts as that time in UTC. Empty for null, an array or an object.
std::string sort_text(const Json& value);

/// What a record has for one condition of a filter.
struct Subject {
  bool is_unwritten = false;
  /// None if it is unwritten or erased. A task can be in two states at once.
  Json::Array values;
};

/// A condition's tests, such as `{"gt": 8}`, from what a filter has for `name`. A bare value is a test `eq`. Throws
/// MALFORMED.
Json::Object tests_of(const std::string& name, const Json& condition);

bool is_range_test(std::string_view test);

/// The values that a test names: those in the list of an `in`, or else its one.
Json::Array operands_of(const Json::Member& test);

bool passes(const Json::Object& tests, const Subject& subject);

}  // namespace kslate
