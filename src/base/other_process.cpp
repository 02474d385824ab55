#include "base/other_process.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"

namespace kslate {
namespace {

constexpr size_t kFileBytes = 16 << 20;
// Indexes into what follows the program's name in /proc/PID/stat.
constexpr size_t kState = 0;
constexpr size_t kParent = 1;
constexpr size_t kStartTime = 19;

std::string about(int64_t process, std::string_view file) try {
  return read_file(fmt::format("/proc/{}/{}", process, file), kFileBytes);
} catch (const std::system_error&) {
  return "";
}

}  // namespace

ProcessStatus status_of_process(int64_t process) {
  const std::string text = about(process, "stat");
  const size_t name_end = text.rfind(')');
  const std::vector<std::string> fields = absl::StrSplit(text.substr(name_end + 1), ' ', absl::SkipEmpty());
  if (fields.size() <= kStartTime) return {};
  const size_t name_start = text.find('(') + 1;
  return {text.substr(name_start, name_end - name_start), fields[kState] != "Z",
          parse_integer(fields[kParent]).value_or(0), fields[kStartTime]};
}

std::vector<std::string> words_of_process(int64_t process) { return absl::StrSplit(about(process, "cmdline"), '\0'); }

}  // namespace kslate
