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

/// The state of the request's record. If there is none, notes a read of every field at version 0, and throws NOT_FOUND.
StatePtr record_to_show(Reading& reading);

/// The named fields, each once or, if none is named, all that the caller may read.
std::vector<const Field*> fields_to_show(const Reading& reading, const std::vector<std::string>& names);

/// A chain's state as the API shows it, with the given fields and up to `list_entries` list entries for each append
/// field.
api::Record show_record(Reading& reading, const RecordState& state, const std::vector<const Field*>& fields,
                        int64_t list_entries = limits::kShownEntries);

}  // namespace kslate
