#include "agents/guard/files.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <bit>

#include "agents/project/records.h"
#include "base/crypto.h"
#include "base/diff.h"
#include "base/file.h"
#include "base/text.h"

namespace kslate::agents {
namespace {

namespace fs = std::filesystem;

/// A larger file is known by its size and its time.
constexpr size_t kHashedBytes = 16 << 20;
/// A larger file gets no diff.
constexpr size_t kKeptBytes = 1 << 20;
constexpr size_t kDiffLines = 60'000;
/// A diff takes time in proportion to its size, and every hook waits for it.
constexpr size_t kMostChangedPairs = 1000;
constexpr size_t kMostTouched = 100;

struct Suspect {
  Agent* agent;
  RunningCall* call;
};

/// The call that names the file, or else every command that could have changed it. A command goes before an edit,
/// since an edit's start may only be a question to its user.
std::vector<Suspect> suspects_for(Agents& agents, const std::string& path) {
  std::optional<Suspect> naming;
  std::vector<Suspect> running;
  for (auto& [name, agent] : agents) {
    for (RunningCall& call : agent.calls) {
      const auto rank = [](const RunningCall& other) { return std::pair(other.is_command, other.started); };
      if (call.writes.contains(path) && (!naming || rank(call) > rank(*naming->call))) naming = {&agent, &call};
      const bool is_listed = !running.empty() && running.back().agent == &agent;
      if (!call.tree.empty() && path.starts_with(call.tree + '/') && !is_listed) running.push_back({&agent, &call});
    }
  }
  return naming ? std::vector{*naming} : running;
}

/// Goes by pairs of neighbouring lines, so that a new order counts too.
bool is_rewritten(const std::string& before, const std::string& after) {
  std::map<size_t, int64_t> balance;
  for (const auto& [text, weight] : {std::pair(&before, 1), {&after, -1}}) {
    size_t previous = 0;
    for (const absl::string_view line : absl::StrSplit(*text, '\n')) {
      const size_t hash = std::hash<std::string_view>()({line.data(), line.size()});
      balance[std::rotl(std::exchange(previous, hash), 1) ^ hash] += weight;
    }
  }
  size_t lost = 0;
  size_t gained = 0;
  for (const auto& [pair, count] : balance) (count > 0 ? lost : gained) += std::abs(count);
  return std::min(lost, gained) > kMostChangedPairs;
}

}  // namespace

std::string Files::digest_on_disk(const std::string& path) try {
  if (!fs::is_regular_file(path)) return "";
  if (const auto size = fs::file_size(path); size > kHashedBytes)
    return fmt::format("size:{},time:{}", size, fs::last_write_time(path).time_since_epoch().count());
  const std::string bytes = read_file(path, 2 * kHashedBytes);
  std::string digest = digest_of(bytes);
  if (bytes.size() <= kKeptBytes && bytes.find('\0') == std::string::npos) memory_.save_text(digest, as_utf8(bytes));
  return digest;
} catch (const std::system_error&) {
  return "";
}

void Files::resume() {
  for (const std::string& path : memory_.watched_paths()) look_at(path);
}

void Files::catch_up() {
  for (const std::string& path : watcher_.take_changed()) look_at(path);
}

void Files::look_again(const Agent& agent) {
  for (const Reading& reading : memory_.watched_by(agent.name)) look_at(reading.path);
}

KnownFile Files::look_at(const std::string& path) {
  const bool was_watched = !watcher_.watch(path);
  KnownFile file{digest_on_disk(path)};
  const std::optional<KnownFile> known = memory_.file(path);
  if (known && known->digest == file.digest) return *known;
  if (known) note_change(path, known->digest, file, was_watched);
  memory_.save(path, file);
  return file;
}

/// Unless the change `is_fresh`, a command that merely runs now is no suspect.
void Files::note_change(const std::string& path, const std::string& before, KnownFile& file, bool is_fresh) {
  std::vector<Suspect> suspects = suspects_for(agents_, path);
  const bool is_named = !suspects.empty() && suspects[0].call->writes.contains(path);
  if (!is_named && !is_fresh) suspects.clear();
  std::vector<std::string_view> names;
  names.reserve(suspects.size());
  for (const Suspect& suspect : suspects) names.emplace_back(suspect.agent->name);
  file.changed_at = system_now();
  if (suspects.size() == 1) file.author = names[0];
  if (suspects.size() == 1 && !is_named && suspects[0].call->touched.size() < kMostTouched)
    suspects[0].call->touched.push_back(path);

  std::string cause = "by a person or another program";
  if (!suspects.empty()) cause = is_named ? "by " + file.author : "while a command of " + some_of(names) + " ran";
  for (Reading& reading : memory_.readings_of_file(path)) {
    const bool is_own = reading.agent == file.author;
    if (is_own && is_named) continue;
    // It may be a formatter that the agent ran, or its user's editor. So the agent is told, but not refused.
    const bool follows = is_own && reading.seen == before;
    if (follows) reading.seen = file.digest;
    if (!is_own || reading.cause.empty()) reading.cause = is_own ? "while your command ran" : cause;
    if (reading.told == file.digest) reading.cause.clear();
    memory_.save(reading);
  }
}

void Files::before_read(const Agent& agent, const std::string& path) {
  const std::string digest = look_at(path).digest;
  if (!digest.empty() && !memory_.reading(agent.name, path)) memory_.save({agent.name, path, digest, digest, false});
}

void Files::after_read(const Agent& agent, const std::string& path, Timestamp started, bool is_whole) {
  const KnownFile file = look_at(path);
  std::optional<Reading> reading = memory_.reading(agent.name, path);
  if (!reading && file.digest.empty()) return;
  if (!reading) reading = {agent.name, path, file.digest, file.digest};
  // If the file changed during the call, the agent may have been shown either state.
  if (file.changed_at <= started) {
    reading->seen = file.digest;
    if (is_whole) reading->told = file.digest;
    if (is_whole) reading->cause.clear();
  }
  reading->is_watched = true;
  memory_.save(*reading);
}

void Files::after_write(const Agent& agent, const std::string& path, const std::string& before) {
  const KnownFile file = look_at(path);
  Reading reading = memory_.reading(agent.name, path).value_or(Reading{agent.name, path, before, before});
  if (reading.seen == before && file.author == agent.name) {
    reading.seen = file.digest;
    if (reading.cause.empty()) reading.told = file.digest;
  }
  reading.is_watched = true;
  memory_.save(reading);
}

std::optional<Reading> Files::stale_premise(const Agent& agent, const std::string& path, bool overwrites) {
  const KnownFile file = look_at(path);
  std::optional<Reading> reading = memory_.reading(agent.name, path);
  const bool is_anothers = !file.author.empty() && file.author != agent.name && file.changed_at > agent.started_at;
  if (!reading && overwrites && is_anothers) reading = {agent.name, path};
  if (!reading || reading->seen == file.digest) return std::nullopt;
  if (reading->cause.empty()) reading->cause = is_anothers ? "by " + file.author : "by a person or another program";
  return reading;
}

std::vector<Reading> Files::changes_for(const Agent& agent) {
  std::vector<Reading> changes;
  for (Reading& reading : memory_.news_for(agent.name)) {
    if (memory_.file(reading.path).value().digest == reading.told) {
      mark_told(std::move(reading));
    } else {
      changes.push_back(std::move(reading));
    }
  }
  return changes;
}

void Files::mark_told(Reading reading) {
  reading.told = memory_.file(reading.path).value().digest;
  reading.cause.clear();
  memory_.save(reading);
}

std::string Files::diff(const std::string& from, const std::string& to, size_t most_bytes) {
  if (to.empty()) return "It has been removed.";
  std::optional<std::string> before = memory_.text(from);
  std::optional<std::string> after = memory_.text(to);
  if (!before || !after) return "It is binary or large, so there is no diff.";
  if (is_rewritten(*before, *after)) return "It has been largely rewritten, so there is no diff.";
  // A last line break would be shown as one more line.
  const bool both_end_lines = (before->empty() || before->ends_with('\n')) && after->ends_with('\n');
  if (both_end_lines && !before->empty()) before->pop_back();
  if (both_end_lines) after->pop_back();
  const std::string text = unified_diff(*before, *after, "", "", kDiffLines);
  return quoted_lines(std::string_view(text).substr(std::min(text.find("@@"), text.size())), most_bytes);
}

void Files::pass_on(const Agent& child, const Agent& parent) {
  for (Reading& reading : memory_.watched_by(child.name)) {
    std::optional<Reading> own = memory_.reading(parent.name, reading.path);
    if (!own) own = std::move(reading);
    own->agent = parent.name;
    own->is_watched = true;
    memory_.save(*own);
  }
}

}  // namespace kslate::agents
