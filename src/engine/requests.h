#pragma once

#include "engine/reading.h"
#include "rules/chain.h"

namespace kslate {

/// The row that answered the chain's request at `seq`, if one has.
std::optional<CheckedRow> load_answer(Store& store, const RecordState& chain, int64_t seq);

/// `GET R/requests/SEQ`, as it stands now.
Json read_request(Reading& reading);

/// `GET /v1/requests/CLASS`.
Json list_requests(Reading& reading);

}  // namespace kslate
