#pragma once

#include <memory>
#include <string>

#include "store/store.h"

namespace kslate::server {

enum class StoreUse { kRead, kWrite, kCreateOrWrite };

/// Whether a `--store` argument is a PostgreSQL URL and not a folder. Throws, quoting none of it, for any other URL.
bool is_postgres(const std::string& location);

std::unique_ptr<Store> open_store(const std::string& location, StoreUse use);

}  // namespace kslate::server
