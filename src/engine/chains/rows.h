#pragma once

#include <vector>

#include "model/record_class.h"
#include "rules/chain.h"
#include "store/chains.h"

// The only way by which rows leave a store, so that each is checked. Damage is thrown as CHAIN_BROKEN.
namespace kslate {

/// For going through many rows, which take many times their size once parsed.
inline constexpr size_t kBytesPerLoad = 1 << 20;

/// The same chain as it stands now; null if it has been deleted.
StatePtr reload(ChainStore& store, const RecordState& chain);

/// Until when the log may show the chain's rows. It keeps a deleted record's until the worker comes.
Timestamp kept_until(ChainStore& store, const RecordClass& definition, const ChainName& name);

/// For calls that span records: says which chain a CHAIN_BROKEN is about. Other refusals stay as they are.
Refusal naming(const ChainName& chain, Refusal refusal);

/// Throws if the store could not rebuild the state.
void check_intact(const RecordState& chain);

/// The rows of the range, from its start, up to its bound in bytes: at least one unless the range is empty.
/// Throws NOT_FOUND if the chain has been deleted meanwhile.
std::vector<CheckedRow> load_checked(ChainStore& store, const RecordState& chain, const RowRange& range);

CheckedRow load_row(ChainStore& store, const RecordState& chain, int64_t seq);

/// The whole of a range of a field's rows, newest first, without the payloads.
std::vector<Row> load_headers(ChainStore& store, const RecordState& chain, RowRange versions);

/// The row that set a version. Throws NOT_FOUND if the field has had no such version.
CheckedRow load_version(ChainStore& store, const RecordState& chain, const std::string& field, int64_t version);

/// Checks a row from the store's log, apart from its links.
CheckedRow check_logged(ChainStore& store, const StoredRow& stored);

/// The row at `seq`, which must have the digest that the state names for it.
CheckedRow load_pinned(ChainStore& store, const RecordState& chain, int64_t seq, const std::string& digest);

}  // namespace kslate
