#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

// The records that a record's current values cite.
namespace kslate {

/// The row that a citation names in the record's live chain, if any. Unless the row holds a field's current value, this
/// scans the chain, so it must not run inside a batch.
std::optional<Row> find_cited(ChainStore& store, const Citation& citation);

using LoadHeaders = std::function<std::vector<Row>(const RowRange&)>;

/// The rows that hold a record's current values. For an append field, those are the list entries that a read shows.
std::vector<Row> current_rows(const RecordClass& definition, const RecordState& state, const LoadHeaders& load);

/// The records that a required basis must cover besides the written record. `rows` are that record's `current_rows`.
std::vector<std::string> direct_sources(ChainStore& store, const Catalog& catalog, const Principal& who, Timestamp now,
                                        const std::vector<Row>& rows);

/// How many sources the view of each record has in each state. Sources that the records share are judged once.
std::vector<std::map<std::string, int64_t>> count_sources(Reading& reading, const std::vector<std::string>& records);

api::View read_view(Reading& reading, const api::GetView& request);

}  // namespace kslate
