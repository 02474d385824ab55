#pragma once

#include <string>
#include <string_view>

namespace kslate {

/// A line diff in unified format. The comparison is quadratic at worst, so texts with more than `most_lines` between
/// them show as one hunk that replaces every line.
std::string unified_diff(std::string_view before, std::string_view after, std::string_view before_label,
                         std::string_view after_label, size_t most_lines = 4000);

}  // namespace kslate
