#pragma once

#include "store/batch.h"
#include "store/chains.h"
#include "store/class_revisions.h"
#include "store/indexes.h"
#include "store/log.h"
#include "store/origin.h"
#include "store/tree.h"
#include "store/upkeep.h"

namespace kslate {

/// The whole storage interface. A store locks, loads and saves, and makes no decisions. Any thread may call it. A
/// failure is a Refusal: UNAVAILABLE if nothing was written, and else OUTCOME_UNKNOWN. Code that needs only one base
/// interface should take that one.
class Store : public BatchStore,
              public ChainStore,
              public LogStore,
              public TreeStore,
              public IndexStore,
              public ClassStore,
              public OriginStore,
              public UpkeepStore {
 public:
  virtual ~Store() = default;
};

std::runtime_error newer_format_error(std::string_view place, int64_t format, int64_t newest_known);

}  // namespace kslate
