#pragma once

#include "store/store.h"

namespace kslate {

/// Like `LogStore::log` for one record, from after `position` up to `end`. It reads no other record's rows.
LogPage log_of_record(Store& store, const std::string& record, int64_t position, int64_t end);

}  // namespace kslate
