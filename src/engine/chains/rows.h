#pragma once

#include <vector>

#include "model/record_class.h"
#include "rules/chain.h"
#include "store/chains.h"

// All rows are loaded through these functions, so that each is checked. Damage is thrown as CHAIN_BROKEN.
namespace kslate {

/// Soft limit on one load during a long scan, in bytes. Parsed rows take many times their stored size.
inline constexpr size_t kBytesPerLoad = 1 << 20;

/// The same chain as it stands now; null if it has been deleted.
StatePtr reload(ChainStore& store, const RecordState& chain);

/// The time until which the chain's rows may be shown from the log, which keeps a deleted record's rows until the
/// worker removes them.
Timestamp kept_until(ChainStore& store, const RecordClass& definition, const ChainName& name);

/// Whether an expiry has passed. It allows for the little by which a store's time can go back in a power cut.
bool has_expired(ChainStore& store, std::optional<Timestamp> expires_at);

/// Adds the chain's name to a CHAIN_BROKEN, for calls that span records. Other refusals are returned unchanged.
Refusal naming(const ChainName& chain, Refusal refusal);

/// Throws if the store could not rebuild the state.
void check_intact(const RecordState& chain);

/// Loads and checks rows from the start of the range, up to its `max_bytes`: at least one unless the range is empty.
/// Throws NOT_FOUND if the chain has been deleted meanwhile.
std::vector<CheckedRow> load_checked(ChainStore& store, const RecordState& chain, const RowRange& range);

CheckedRow load_row(ChainStore& store, const RecordState& chain, int64_t seq);

/// Loads all of a range of a field's rows, newest first, without their payloads.
std::vector<Row> load_headers(ChainStore& store, const RecordState& chain, RowRange versions);

/// The row that set a version. Throws NOT_FOUND if the field has had no such version.
CheckedRow load_version(ChainStore& store, const RecordState& chain, const std::string& field, int64_t version);

/// Checks a row from the store's log, apart from its links.
CheckedRow check_logged(ChainStore& store, const StoredRow& stored);

/// The row at `seq`, which must have the digest that the state names for it.
CheckedRow load_pinned(ChainStore& store, const RecordState& chain, int64_t seq, const std::string& digest);

}  // namespace kslate
