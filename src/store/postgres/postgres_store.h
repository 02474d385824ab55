#pragma once

#include <memory>
#include <string>

#include "store/store.h"

namespace kslate {

/// Opens the store in the database that a `postgres://` URL names, which any number of processes may share. It is
/// created there if `create` is set. Throws std::runtime_error with the cause, and never the password.
/// The time is the database's; of `clock` only the uptime is used.
std::unique_ptr<Store> open_postgres_store(const std::string& url, bool create, Clock clock = {});

}  // namespace kslate
