#include "base/diff.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <dtl/dtl.hpp>
#include <sstream>
#include <vector>

namespace kslate {
namespace {

std::vector<std::string> lines_of(std::string_view text) {
  if (text.empty()) return {};
  return absl::StrSplit(absl::string_view(text.data(), text.size()), '\n');
}

}  // namespace

std::string unified_diff(std::string_view before, std::string_view after, std::string_view before_label,
                         std::string_view after_label, size_t most_lines) {
  const auto old_lines = lines_of(before);
  const auto new_lines = lines_of(after);
  std::ostringstream out;
  out << fmt::format("--- {}\n+++ {}\n", before_label, after_label);
  if (old_lines.empty() || new_lines.empty() || old_lines.size() + new_lines.size() > most_lines) {
    if (before == after) return out.str();
    out << fmt::format("@@ -{},{} +{},{} @@\n", old_lines.empty() ? 0 : 1, old_lines.size(), new_lines.empty() ? 0 : 1,
                       new_lines.size());
    for (const auto& line : old_lines) out << '-' << line << '\n';
    for (const auto& line : new_lines) out << '+' << line << '\n';
    return out.str();
  }
  dtl::Diff<std::string> diff(old_lines, new_lines);
  diff.compose();
  diff.composeUnifiedHunks();
  diff.printUnifiedFormat(out);
  return out.str();
}

}  // namespace kslate
