#pragma once

#include "api/command.h"
#include "model/record_class.h"

namespace kslate {

/// The result of the checks on a write that need no record.
struct Admission {
  /// Set if the write is refused. The refusal's row has yet to be written.
  Check refusal;
  /// False if the caller lacked the rights for the write, or the write is too large. Its row then keeps only the start
  /// of its evidence.
  bool keeps_payload = true;
  /// The caller has no role in the class, so the refusal leaves a row only if the record exists.
  bool row_needs_record = false;
  /// The write sets the checkpoint gate's field to the gate's value. Noted so that `decide` need not parse the value.
  bool meets_gate = false;
  /// The records that the write's value names as a task's needs.
  std::vector<std::string> needs;
};

/// Steps 3 to 8 of the refusal order, for a class that exists. Throws the refusals that leave no row.
Admission admit(const Catalog& catalog, const RecordClass& definition, const Principal& who, const Write& write);

/// The part of a payload that a row keeps when `keeps_payload` is false.
Payload remnant_of(const Payload& payload);

/// The class's field of that name. Throws MALFORMED, listing the class's fields, if there is none.
const Field& known_field(const RecordClass& definition, std::string_view name);

}  // namespace kslate
