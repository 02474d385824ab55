#pragma once

#include "store/store.h"

// A store that is put back from a backup has lost a history that its callers remember. Before it takes their writes,
// its versions jump past any that the lost history can have used, its claims and grants end, and its cursors and
// labelled reads are given up.
namespace kslate {

struct Restored {
  int64_t claims = 0;
  int64_t grants = 0;
};

/// Declares that the store has been put back, by means that it cannot notice itself.
void mark_as_copy(Store& store);

/// Carries out or resumes a restore; returns nothing if the store awaits none. Several processes may run it at once.
std::optional<Restored> complete_restore(Store& store);

std::string new_generation();

}  // namespace kslate
