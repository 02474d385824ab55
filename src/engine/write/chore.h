#pragma once

#include "engine/write/writer.h"

namespace kslate {

/// Runs `work` in one of the writer's batches, and waits for the commit. `work` may run more than once. Throws a
/// Refusal if the batch fails. Does nothing if no record is wanted.
void run_chore(Writer& writer, const Wanted& wanted, const std::function<void(Batch&)>& work);

}  // namespace kslate
