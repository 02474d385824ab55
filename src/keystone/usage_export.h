#pragma once

#include "keystone/owners/spending.h"

namespace kslate::keystone {

/// A line of a provider's usage export: one call, or the sum of a model's calls.
struct BilledLine {
  /// The provider's name for the call; empty for a sum.
  std::string id;
  std::string model;
  Usage usage;
  /// False if its cell for the cost is empty, or there is none.
  bool has_cost = false;
};

struct UsageExport {
  std::vector<BilledLine> lines;
  bool names_calls = false;
  bool counts_calls = false;
  bool has_cost_column = false;
  /// The period that it covers, as far as it says.
  Timestamp from = Timestamp::min();
  Timestamp until = Timestamp::max();
};

/// Reads CSV with a header, separated by commas, semicolons or tabs. A fault is a std::runtime_error that names the
/// file, and the row if it is one row's.
UsageExport read_usage_export(const std::string& path);

}  // namespace kslate::keystone
