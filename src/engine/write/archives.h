#pragma once

#include "engine/write/batch.h"

namespace kslate {

/// The record's archives that do not end in a deletion, oldest first. Adds all its archives to `wanted`, and throws
/// NotLocked unless the batch has loaded them.
std::vector<OpenChain*> undeleted_archives(Batch& batch, const std::string& record, std::set<ChainName>& wanted);

}  // namespace kslate
