#include "tree/trace.h"

#include <absl/strings/str_split.h>
#include <fmt/compile.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace kslate {
namespace {

constexpr std::string_view kNone = "-";
constexpr std::string_view kWrite = "write";
constexpr std::string_view kDelete = "delete";

/// The text from the first `key` on; empty if there is none. `find` would stop at each quote, and take thrice as long.
std::string_view from(std::string_view text, std::string_view key) {
  const auto* found = static_cast<const char*>(memmem(text.data(), text.size(), key.data(), key.size()));
  return text.substr(found == nullptr ? text.size() : found - text.data());
}

/// The number, null or short string that follows `key`, up to any slash.
std::string_view value_after(std::string_view members, std::string_view key) {
  const std::string_view member = from(members, key);
  if (member.empty()) return kNone;
  std::string_view value = member.substr(key.size());
  if (value.starts_with('"')) value.remove_prefix(1);
  const auto ends_value = [](char letter) { return letter == '"' || letter == ',' || letter == '}' || letter == '/'; };
  return {value.begin(), std::ranges::find_if(value, ends_value)};
}

}  // namespace

std::string Leaf::trace() const {
  if (header.empty()) return left_trace;
  // Every row passes through here, and parsing each would cost more than all the hashing. A header is canonical, so its
  // members are sorted, and no member from `class_revision` to `format`, or from `op` on, holds an object.
  std::string_view early = from(header, R"("class_revision":)");
  early.remove_suffix(from(early, R"(,"format":)").size());
  const std::string_view late = std::string_view(header).substr(std::min(header.rfind(R"(,"op":")"), header.size()));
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
