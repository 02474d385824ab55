#pragma once

#include "api/command.h"
#include "model/record_class.h"
#include "rules/chain.h"

namespace kslate {

/// A write, as far as its row tells.
struct PastWrite {
  Principal who;
  /// With its declared premises, and without citations.
  Write write;
  std::vector<Premise> inferred;
  /// False if its payload was erased or never kept.
  bool is_whole = true;
};

/// `definition` is the class by which the row was judged. Nothing if no caller's write was judged in that row.
std::optional<PastWrite> write_behind(const CheckedRow& checked, const RecordClass& definition);

/// The checks of a write that need neither its payload nor its record.
Check check_rights_alone(const RecordClass& definition, const PastWrite& old);

}  // namespace kslate
