#pragma once

#include <map>

#include "client/client.h"
#include "rules/chain.h"
#include "tree/head.h"

// Checks of heads and proofs that a client makes for itself. Each throws CHAIN_BROKEN, or the store's refusal.
namespace kslate {

Note fetch_head(Client& store);

/// A store's head, and its proof that this extends an earlier one.
struct OfferedHead {
  Note note;
  Extension extension;

  Check check_extends(const Head& saved, std::string_view what = "the saved head") const {
    return kslate::check_extends(saved, note.head, extension, what);
  }
};

OfferedHead fetch_head(Client& store, const Head& saved);

/// The rows that a store no longer has, since they have expired.
struct Expiries {
  /// Refuses if some were not yet due at `now`. A store judges that by a clock which it keeps itself, and which no head
  /// covers, so the caller's own has the last word.
  Check check_due(Timestamp now) const;

  std::map<std::string, int64_t> by_class;
  std::optional<Timestamp> last_due;
};

/// Has the store check its whole tree against its records.
Expiries verify_tree(Client& store);

struct ProvenRow {
  CheckedRow row;
  int64_t index = 0;
  Note note;
};

/// Checks that a proof's head covers its row. It does not look at who signed the head. Throws JsonError or
/// std::runtime_error for a document that is no proof.
ProvenRow check_proof(const Json& proof);

}  // namespace kslate
