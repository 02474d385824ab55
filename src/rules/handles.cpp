#include "rules/handles.h"

#include <fmt/format.h>

#include "base/crypto.h"

namespace kslate {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr size_t kFieldsPerDigit = 4;
constexpr size_t kCheckDigits = 6;

std::string check_of(const std::string& epoch, int64_t record_version, const std::vector<const Field*>& fields) {
  std::string text = fmt::format("{}@{}", epoch, record_version);
  for (const Field* field : fields) text.append("/").append(field->name);
  return sha256_hex(text).substr(0, kCheckDigits);
}

}  // namespace

std::string handle_for(const RecordClass& definition, const std::string& record, const ShownRecord& shown,
                       std::string_view nonce) {
  std::vector<const Field*> fields;
  std::vector<size_t> digits;
  for (size_t index = 0; index < definition.fields.size(); ++index) {
    const auto found = shown.fields.find(definition.fields[index].name);
    if (found == shown.fields.end() || !found->second.is_whole()) continue;
    fields.push_back(&definition.fields[index]);
    digits.resize(index / kFieldsPerDigit + 1);
    digits.back() |= 1U << (index % kFieldsPerDigit);
  }
  if (fields.empty() || shown.epoch.empty()) return "";
  std::string mask;
  for (const size_t digit : digits) mask.push_back(kHexDigits[digit]);
  return fmt::format("{}@{}-{}-{}{}", record, shown.record_version, mask,
                     check_of(shown.epoch, shown.record_version, fields), nonce);
}

std::optional<std::vector<const Field*>> fields_of(const Handle& handle, const RecordClass& definition,
                                                   const RecordState& state) {
  std::vector<const Field*> fields;
  for (size_t index = 0; index < std::min(definition.fields.size(), handle.mask.size() * kFieldsPerDigit); ++index) {
    const size_t digit = kHexDigits.find(handle.mask[index / kFieldsPerDigit]);
    if ((digit >> (index % kFieldsPerDigit) & 1U) != 0) fields.push_back(&definition.fields[index]);
  }
  const bool in_history =
      handle.record_version <= state.record_version && !is_skipped(state.skips, handle.record_version);
  if (!in_history || handle.check != check_of(state.epoch, handle.record_version, fields)) return std::nullopt;
  return fields;
}

}  // namespace kslate
