#pragma once

#include <span>

#include "engine/pending.h"

namespace kslate {

struct Services;

/// How the engine carries out one operation.
struct Handler {
  Op op = nullptr;
  /// Replies, or hands the request on to code that will. It may throw, but only before it has done either.
  void (*start)(Services&, const PendingPtr&) = nullptr;
  /// Whether `start` will not block, and so needs no thread of the pool.
  bool (*starts_at_once)(Services&, const Request&) = [](Services&, const Request&) { return false; };
};

const Handler& handler_of(Op operation);

/// Every operation that has a handler. The transports offer these.
std::span<const Op> operations();

}  // namespace kslate
