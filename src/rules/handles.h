#pragma once

#include "api/command.h"
#include "model/record_class.h"
#include "model/state.h"

// A handle, such as `tasks/t@7-b1-3fa9c2e07d`, names a record version and the fields that one answer showed of it. Its
// last part begins with a hash that also covers the epoch and those fields' names, so a model cannot make one up from
// a version, and it fits no other life of the record. The rest is random.
namespace kslate {

inline constexpr size_t kNonceBytes = 2;

/// The handle for what an answer showed; empty if it showed no field whole. `nonce` is `kNonceBytes` random bytes in
/// hex.
std::string handle_for(const RecordClass& definition, const std::string& record, const ShownRecord& shown,
                       std::string_view nonce);

/// The fields that the handle's answer showed; nothing if the handle is not from this life and history of the record.
std::optional<std::vector<const Field*>> fields_of(const Handle& handle, const RecordClass& definition,
                                                   const RecordState& state);

}  // namespace kslate
