#pragma once

#include "engine/services.h"
#include "engine/write/prepared_write.h"

namespace kslate {

/// One write, or the writes of a transaction, ready for a batch.
struct AdmittedWrites {
  std::vector<PreparedWrite> writes;
  /// The classes under which they were admitted.
  CatalogPtr catalog;
  bool is_transaction = false;
  /// The rows of this store that the writes cite, where those exist.
  std::map<Citation, Row> cited;
};

/// A job that decides the writes in a batch, and replies once the batch is on disk.
std::unique_ptr<Job> make_write_job(Services& services, PendingPtr pending, AdmittedWrites admitted);

inline bool needs_cited_rows(const PreparedWrite& write) {
  return !write.admission().refusal && !write.command().cites.empty();
}

/// Says which of a transaction's writes the refusal concerns.
void locate_in_transaction(Refusal& refusal, size_t index, const Command& command);

Refusal too_many_denials();

}  // namespace kslate
