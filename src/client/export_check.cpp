#include "client/export_check.h"

#include <fmt/format.h>

#include "base/text.h"

namespace kslate {
namespace {

/// Limit on a line's length, far above any row's: a body of 1 MiB can grow about fivefold in canonical form.
constexpr size_t kLineBytes = 16 << 20;

}  // namespace

void ExportCheck::take(std::string_view bytes) {
  for (size_t end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    line_.append(bytes.substr(0, end));
    bytes.remove_prefix(end + 1);
    end_line();
  }
  line_.append(bytes);
  if (line_.size() > kLineBytes) throw unreadable("it is longer than any row");
}

const RecordState& ExportCheck::finish() {
  end_line();
  const RecordState& state = replay_.finish();
  if (state.seq == 0) throw std::runtime_error("there are no rows to verify");
  return state;
}

Refusal ExportCheck::unreadable(std::string_view cause) const {
  return chain_broken(replay_.state().seq + 1, Damage::kContent,
                      fmt::format("line {} is no row: {}", line_number_, cause));
}

void ExportCheck::end_line() {
  const std::string_view text = without_bom(line_);
  if (!is_utf8(text))
    throw std::runtime_error(fmt::format("line {} is not UTF-8; save the export as UTF-8", line_number_));
  try {
    if (!is_blank(text)) {
      const CheckedRow row = check_shown_row(parse_json(text));
      replay_.add(row);
      visit_(row, text);
    }
  } catch (const JsonError& error) {
    throw unreadable(error.what());
  }
  line_.clear();
  ++line_number_;
}

}  // namespace kslate
