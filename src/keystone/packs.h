#pragma once

#include "keystone/session.h"

// The items of context packs. Those of records need every store's lock.
namespace kslate::keystone {

/// `path` is from the top of the work tree. Throws unless the file is UTF-8.
Json file_item(const std::string& path, const std::string& reason);
Json record_item(Session& session, const Record& record, const std::string& reason);

/// `{source, state}` for each item whose source has `changed` or is `missing`.
Json::Array changed_sources(Session& session, const Record& pack);

}  // namespace kslate::keystone
