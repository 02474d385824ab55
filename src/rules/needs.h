#pragma once

#include "model/refusal.h"
#include "rules/situation.h"

// What it means for a task to need other records.
namespace kslate {

/// The pseudo-record that every write of needs locks, so that two writes cannot each make half of a cycle.
inline constexpr std::string_view kNeedsLock = "/needs";

/// The records that a value names as needs, each as `CLASS/ID` and once; nothing if it is no list of ids.
std::optional<std::vector<std::string>> needs_in(const Json& value, std::string_view own_class);

/// The tasks of `record` that must be done for the task `task` of another record: the one of the same name, or else
/// all that its class has.
std::vector<const Field*> tasks_needed(const Catalog& catalog, std::string_view record, std::string_view task);

/// Whether the record is as done as `task` needs it.
bool meets_need(const Catalog& catalog, const RecordState& record, std::string_view task);

/// The premises that say so, for a record that `meets_need`.
std::vector<Premise> premises_on_need(const Catalog& catalog, const RecordState& record, std::string_view task);

/// Refuses needs that name an unknown class or a task that the author may not read, or that would close a cycle.
Check check_needs(const Situation& situation, const std::string& field, const std::vector<std::string>& needs);

}  // namespace kslate
