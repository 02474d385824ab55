#pragma once

#include "model/command.h"
#include "model/record_class.h"
#include "model/state.h"

namespace kslate {

struct Basis {
  /// The declared premises, then the inferred ones.
  std::vector<Premise> premises;
  /// A labelled put, append or grant found no read inside the window.
  bool lacks_read = false;
};

/// What a write rests on. `seen` is null if the write carries no scope label.
Basis basis_of(const RecordClass& definition, const Principal& who, const Command& command, const RecordState& state,
               const ScopedRead* seen, Timestamp now);

/// Lets a scope vouch for its own write, if it had seen the version just before.
void note_own_write(ScopedRead& seen, const Row& row);

}  // namespace kslate
