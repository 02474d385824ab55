#pragma once

#include "engine/open_chain.h"
#include "model/record_class.h"

// What a record's index entries are. Every record is in the list "". An indexed field has a list of its own name, keyed
// by a hash of the value; a task's is keyed by whether it is done. A task that is not done is in its queue too, ranked
// by attempts. Each open request has an entry of its own, ranked by its time.
namespace kslate::indexing {

inline constexpr const char* kUnwritten = "";
inline constexpr const char* kOpen = "open";
inline constexpr const char* kDone = "done";
inline constexpr const char* kRequests = "/requests";

/// No field's name has a slash.
inline std::string queue_of(const std::string& task) { return task + "/queue"; }

/// Keyed, so that what an index leaves behind of a redacted value cannot be matched against a list of guesses alone.
std::string key_of(const Store& store, const Json& value);

/// Adds to the chain's change the entries that it alters: all of them if it creates the record or replaces the index.
void add_entries(const Store& store, const RecordClass& definition, OpenChain& chain);

}  // namespace kslate::indexing
