#pragma once

#include <optional>
#include <string_view>

#include "model/command.h"
#include "model/record_class.h"
#include "model/refusal.h"

namespace kslate {

/// A write that has been through the steps that need no state.
struct Admitted {
  /// Already stripped of whatever a refusal's row must not keep.
  Command command;
  /// A refusal that still has to become a row.
  std::optional<Refusal> refusal;
  /// Callers with no part in a class cannot start chains in it.
  bool row_needs_record = false;
  /// It sets the checkpoint gate's field to the gate's value. With this, deciding needs no look at the value.
  bool meets_gate = false;
};

/// What a row keeps of a write by a caller who had no right to make it.
Command as_untrusted(Command command);

/// Steps 3 to 8 of the refusal order, for a class that exists. `target` holds the verb, record and field.
/// Throws the refusals that leave no row.
Admitted admit(const Catalog& catalog, const RecordClass& definition, const Principal& who, const Command& target,
               std::string_view body);

}  // namespace kslate
