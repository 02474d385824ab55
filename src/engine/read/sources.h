#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

// The records that a record's current values cite.
namespace kslate {

/// The row of the record's live chain with that digest, if any. One that holds no field's current value is searched
/// for, newest first, so this must not run inside a batch.
std::optional<Row> find_cited(ChainStore& store, const Citation& citation);

using LoadHeaders = std::function<std::vector<Row>(const RowRange&)>;

/// The rows that hold a record's current values. Of an append field, those are the entries that a read shows.
std::vector<Row> current_rows(const RecordClass& definition, const RecordState& state, const LoadHeaders& load);

/// The records that a required basis must cover, beside the one whose `current_rows` these are.
std::vector<std::string> direct_sources(ChainStore& store, const Catalog& catalog, const Principal& who, Timestamp now,
                                        const std::vector<Row>& rows);

api::View read_view(Reading& reading, const api::GetView& request);

}  // namespace kslate
