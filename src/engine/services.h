#pragma once

#include "engine/pending.h"
#include "engine/rate_limit.h"
#include "engine/read/value_cache.h"
#include "engine/read_pool.h"
#include "engine/wait/log_tail.h"
#include "engine/write/writer.h"
#include "tree/keys.h"

namespace kslate {

/// What the handlers of one engine share. Any thread may use each member.
struct Services {
  Services(Store& on, size_t max_queue, const Rates& rates, Scheduler* scheduler);
  /// Replies to every request that has been accepted.
  ~Services();

  Store& store;
  /// Limits the rows left by writes that their caller lacked the rights for.
  RateLimit denials;
  /// Counts the bytes that labelled reads add to the store.
  RateLimit read_quota;
  Metrics metrics;
  Classes classes;
  ValueCache values;
  /// Each of them signs every head.
  Guarded<std::vector<SigningKey>> signing_keys;
  ReadPool pool;
  Wakeups wakeups;
  LogTails tails;
  Writer writer;
};

}  // namespace kslate
