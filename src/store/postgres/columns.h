#pragma once

#include <array>

#include "store/postgres/connection.h"

namespace kslate::postgres {

/// Encodes rows as the arguments of an SQL function, which reads each column with `kslate.split`. A whole column is
/// sent as one literal, since the server takes longer to parse a literal than to store it.
template <size_t Count>
class Columns {
 public:
  /// Adds a row. No value may hold a line break or a tab; names and compact JSON never do.
  template <class... Values>
  void add(const Values&... values) {
    static_assert(sizeof...(values) == Count);
    auto column = columns_.begin();
    (put(*column++, values), ...);
  }

  /// One literal for each column; empty if there are no rows.
  Sql arguments(const Connection& db) const {
    Sql literals;
    for (const std::string& column : columns_) {
      if (!column.empty()) db.add_literal(literals, column);
    }
    return literals;
  }

 private:
  static constexpr std::string_view kNull = "\t";

  static void put(std::string& column, std::string_view text) {
    if (text.find('\n') != std::string_view::npos || text == kNull)
      throw std::logic_error("a stored text has a control character");
    column.append(text).push_back('\n');
  }
  static void put(std::string& column, int64_t number) { put(column, std::to_string(number)); }
  static void put(std::string& column, Timestamp time) { put(column, time.time_since_epoch().count()); }
  template <class T>
  static void put(std::string& column, const std::optional<T>& value) {
    if (value) return put(column, *value);
    column.append(kNull).push_back('\n');
  }

  std::array<std::string, Count> columns_;
};

}  // namespace kslate::postgres
