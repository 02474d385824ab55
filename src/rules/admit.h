#pragma once

#include "api/command.h"
#include "model/record_class.h"

namespace kslate {

/// What the steps that need no record make of a write.
struct Admission {
  /// A refusal that has yet to become a row.
  Check refusal;
  /// False if the caller had no right to the write, or it is too large. Its row then keeps only the start of its
  /// evidence.
  bool keeps_payload = true;
  /// The caller has no part in the class, and so cannot start a chain in it.
  bool row_needs_record = false;
  /// It sets the checkpoint gate's field to the gate's value. With this, deciding needs no look at the value.
  bool meets_gate = false;
};

/// Steps 3 to 8 of the refusal order, for a class that exists. Throws the refusals that leave no row.
Admission admit(const Catalog& catalog, const RecordClass& definition, const Principal& who, const Write& write);

/// What a row keeps of a payload that it may not keep whole.
Payload remnant_of(const Payload& payload);

/// Throws MALFORMED, with the class's fields, if it has no such field.
const Field& known_field(const RecordClass& definition, std::string_view name);

}  // namespace kslate
