#pragma once

#include "api/command.h"
#include "rules/situation.h"

// Checks of a write's citations and basis.
namespace kslate {

/// Whether the caller may read the row, which may belong to any class.
bool may_see(const Catalog& catalog, const Principal& who, const Row& row);

/// BAD_CITATION unless every citation into this store names an applied row that the caller may read. Sets `cited_seqs`.
Check check_citations(const Situation& situation, Row& row);

/// PREMISE_REQUIRED unless the basis covers the record and its direct sources.
Check check_basis_covers(const Command& command, const Situation& situation);

/// STALE_BASIS if a record no longer has its digest in the basis. Such records are added to `row.moved`.
Check check_basis(const Situation& situation, Row& row);

/// STALE_BASIS if another record in a grant's basis has had a value written since the grant. Claims do not count, since
/// whoever spends the grant may have to take one first.
Check check_grants_basis(const Situation& situation, const Row& grant, Row& spend);

/// Whether what a cited row wrote has since given way to another value.
bool is_replaced(const Row& cited, const RecordState& state);

}  // namespace kslate
