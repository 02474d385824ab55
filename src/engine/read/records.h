#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"
#include "rules/chain.h"

// The reads that show fields' values.
namespace kslate {

api::Record read_record(Reading& reading, const api::GetRecord& request);
api::FieldValue read_field(Reading& reading, const api::GetField& request);
api::Resumption resume(Reading& reading, const api::Resume& request);

/// Whether the record is past the request's `after`.
bool has_moved_on(Reading& reading, const api::GetRecord& request);

/// Whether the read is small and, as things stand, needs nothing from the disk or the network.
bool is_record_in_memory(Services& services, const Request& request);
bool is_field_in_memory(Services& services, const Request& request);

/// Throws NOT_FOUND. Finding no record is a read too: of every field at version 0.
StatePtr record_to_show(Reading& reading);

/// A chain's state, with the given fields and up to `list_entries` entries of each list.
api::Record show_record(Reading& reading, const RecordState& state, const std::vector<const Field*>& fields,
                        int64_t list_entries = limits::kShownEntries);

}  // namespace kslate
