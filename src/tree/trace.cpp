#include "tree/trace.h"

#include <absl/strings/str_split.h>
#include <fmt/compile.h>

#include "base/text.h"

namespace kslate {
namespace {

constexpr std::string_view kNone = "-";
constexpr std::string_view kWrite = "write";
constexpr std::string_view kDelete = "delete";

/// The text from `place` on; empty if that is npos.
std::string_view from(std::string_view text, size_t place) { return text.substr(std::min(place, text.size())); }

/// The number, null or short string that follows `key`, up to any slash.
std::string_view value_after(std::string_view members, std::string_view key) {
  const size_t place = members.find(key);
  if (place == std::string_view::npos) return kNone;
  std::string_view value = members.substr(place + key.size());
  if (value.starts_with('"')) value.remove_prefix(1);
  return value.substr(0, value.find_first_of("\",}/"));
}

}  // namespace

std::string Leaf::trace() const {
  if (header.empty()) return left_trace;
  // Every row passes through here, and parsing each would cost more than all the hashing. A header is canonical, so its
  // members are sorted, and no member from `class_revision` to `format`, or from `op` on, holds an object.
  std::string_view early = from(header, header.find(R"("class_revision":)"));
  early = early.substr(0, early.find(R"(,"format":)"));
  const std::string_view late = from(header, header.rfind(R"(,"op":")"));
  std::string_view effect = value_after(late, R"("version":)") == kNone ? kNone : kWrite;
  if (late.starts_with(R"(,"op":"delete","outcome":"APPLIED")")) effect = kDelete;
  return fmt::format(FMT_COMPILE("{} {} {} {} {}"), value_after(late, R"("record":)"),
                     value_after(early, R"("epoch":)"), effect, value_after(early, R"("expires_at":)"),
                     value_after(early, R"("clock_lead":)"));
}

Trace Trace::read(std::string_view text) {
  const std::vector<std::string> words = absl::StrSplit(std::string(text), ' ');
  if (words.size() != 5) return {};
  Trace trace{words[0], words[1], words[2] == kWrite, words[2] == kDelete, words[3] != kNone, parse_time(words[3])};
  int64_t steady = 0;
  if (trace.due &&
      !__builtin_add_overflow(trace.due->time_since_epoch().count(), parse_integer(words[4]).value_or(0), &steady))
    trace.expires_at = Timestamp(Duration(steady));
  return trace;
}

Hash hash_expiries(const Hash& earlier, std::span<const Leaf> leaves) {
  if (leaves.empty()) return earlier;
  std::string lines;
  for (const Leaf& leaf : leaves) lines.append(leaf.trace()).push_back('\n');
  return sha256({bytes_of(earlier), lines});
}

ExpiredRow::ExpiredRow(const Leaf& leaf) : digest(leaf.digest), trace(leaf.trace()) {
  if (Trace facts = Trace::read(trace); facts.sets_expiry) expiry_of = std::move(facts.epoch);
}

}  // namespace kslate
