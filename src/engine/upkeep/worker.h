#pragma once

#include <map>
#include <string>

#include "engine/engine.h"

namespace kslate {

/// Expiry, archiving, clean-up, saving the tree, and indexing the older records of a class that has gained an index.
class Upkeep {
 public:
  explicit Upkeep(Engine& engine) : engine_(engine) {}

  /// One small step. True if there may be more to do at once. Throws a Refusal if the store fails.
  bool step();
  /// Steps until nothing is left, which includes waiting until a class can be indexed.
  void finish();
  /// Indexes what is not yet indexed, and does no other upkeep. Only for a store that no other process writes to.
  void finish_indexes();

 private:
  struct Reindexing {
    int64_t revision = 0;
    /// The transactions that may yet commit the index entries of an older revision.
    std::set<std::string> awaited;
    std::string cursor;
    bool finished = false;
  };

  bool reindex_step(const RecordClass& definition);
  void review(const std::vector<std::string>& records);
  bool forget_old_reads();

  Engine& engine_;
  /// Set in a command whose standard error is not a log.
  bool is_quiet_ = false;
  std::map<std::string, Reindexing> reindexing_;
};

/// Does upkeep, and counts lapsed leases, on its own thread until destroyed.
class Worker {
 public:
  Worker(Engine& engine, Duration interval);

 private:
  Upkeep upkeep_;
  Repeater repeater_;
};

}  // namespace kslate
