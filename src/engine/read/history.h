#pragma once

#include "api/reads.h"
#include "engine/read/reading.h"

// The reads that page through rows, newest first.
namespace kslate {

/// Upper bound on how far the commit order of different records' rows can differ from the order of their times.
inline constexpr std::chrono::minutes kDisorder{1};

/// The newest position that a page of the log may hold. A cursor is that number, and empty for the log's end.
int64_t position_at(const Reading& reading, const std::string& cursor);

/// The target's live chain or, if an epoch is given, that life. Throws NOT_FOUND.
StatePtr chain_with_rows(Reading& reading, const std::string& epoch);

api::Rows read_history(Reading& reading, const api::History& request);
api::Rows read_class_history(Reading& reading, const api::ClassHistory& request);
api::Rows read_blame(Reading& reading, const api::Blame& request);
api::Archive read_archive(Reading& reading, const api::GetArchive& request);

}  // namespace kslate
