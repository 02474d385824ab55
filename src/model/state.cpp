#include "model/state.h"

#include "json/printer.h"
#include "model/stored_state.h"

namespace kslate {

const FieldState& RecordState::field(std::string_view name) const {
  static const FieldState unwritten;
  const auto found = fields.find(name);
  return found == fields.end() ? unwritten : found->second;
}

std::string encode_state(const RecordState& state) { return Printer(Printer::Layout::kCompact).print(state); }

RecordState decode_state(std::string_view record, std::string_view epoch, std::string_view text) {
  return checked_state(record, epoch, [text] { return from_json<RecordState>(parse_json(text)); });
}

}  // namespace kslate
