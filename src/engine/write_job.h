#pragma once

#include <functional>
#include <memory>

#include "api/call.h"
#include "engine/rate_limit.h"
#include "engine/writer.h"

namespace kslate {

/// What a STALE write ran into, so that a caller who may read the field can be shown it.
struct Overtaken {
  StatePtr state;
  std::string field;
  int64_t expected_version = 0;
};

using WriteDone = std::function<void(Reply, std::optional<Overtaken>)>;

/// Admits a write or a transaction, and readies it for a batch. Throws the refusals that leave no row.
/// `denials` counts the rows of writes that their caller had no right to make.
std::unique_ptr<Job> make_write_job(const CatalogPtr& catalog, PrincipalPtr who, Call call, RateLimit& denials,
                                    WriteDone done);

}  // namespace kslate
