#pragma once

#include <string>
#include <vector>

#include "json/json.h"

// The keys under which values are indexed. They sort as the values do, and then come the two for no value.
namespace kslate::indexing {

/// For a value that is erased, unreadable or no scalar.
inline constexpr const char* kNoValue = "y";
inline constexpr const char* kUnwritten = "z";
/// Sorts after every character of a key.
inline constexpr char kTop = '~';

/// Long strings that begin alike share a key.
std::string key_of(const Json& value);

/// The keys from `first` to `last`, both included.
struct KeyRange {
  std::string first;
  std::string last;
};

/// Ranges, in rising order, that hold the key of every value that passes the tests. None holds both a value's key and
/// one for no value.
std::vector<KeyRange> key_ranges(const Json::Object& tests);

}  // namespace kslate::indexing
