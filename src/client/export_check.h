#pragma once

#include <functional>

#include "rules/chain.h"

namespace kslate {

/// Checks an export as its bytes arrive. Damage is thrown as CHAIN_BROKEN.
class ExportCheck {
 public:
  /// Gets each row once it is checked, and its line.
  using Visit = std::function<void(const CheckedRow&, std::string_view)>;

  explicit ExportCheck(Visit visit) : visit_(std::move(visit)) {}

  void take(std::string_view bytes);
  /// Ends the check, and returns the state that results from the rows.
  const RecordState& finish();

 private:
  Refusal unreadable(std::string_view cause) const;
  void end_line();

  Visit visit_;
  std::string line_;
  int64_t line_number_ = 1;
  ChainReplay replay_;
};

}  // namespace kslate
