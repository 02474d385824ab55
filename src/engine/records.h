#pragma once

#include "engine/reading.h"
#include "engine/write_job.h"
#include "model/limits.h"

// The reads that show fields' values.
namespace kslate {

/// Whether the call is a small read that, as things stand, needs nothing from the disk or the network.
bool is_in_memory(const Store& store, const ValueCache& values, const Catalog& catalog, const Call& call);

Json read_record(Reading& reading);
Json read_field(Reading& reading);
Json resume(Reading& reading);

/// Throws NOT_FOUND. Finding no record is a read too: of every field at version 0.
StatePtr record_to_show(Reading& reading);

/// A chain's state, in the shape of `read_record`, with the given fields and up to `entries` entries of each list.
Json show_record(Reading& reading, const RecordState& state, const std::vector<const Field*>& fields,
                 int64_t entries = limits::kShownEntries);

/// Adds a row's value, evidence and invocation, or that they are redacted, and its author and time.
void add_written(Json& object, const CheckedRow& written);

/// Adds the current value, who wrote it, and its diff from the expected version, to the body of a STALE refusal.
void explain_stale(Store& store, const Overtaken& overtaken, Json& body);

}  // namespace kslate
