#include "agents/guard/news.h"

#include <fmt/format.h>

#include "agents/tasks/toolset.h"
#include "base/crypto.h"
#include "base/text.h"

namespace kslate::agents {
namespace {

constexpr int64_t kReadyShown = 5;
constexpr size_t kTaskPartBytes = 800;
constexpr size_t kTitleShownBytes = 100;
constexpr size_t kDiffBytes = 3000;
constexpr size_t kLeastDiffBytes = 400;
constexpr size_t kCodeBytes = 2;
constexpr size_t kMostUnconfirmed = 100;
constexpr size_t kListBytes = 1200;

/// As many of the names as fit a line or two.
std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (size_t index = 0; index < names.size(); ++index) {
    if (text.size() + names[index].size() > kListBytes)
      return fmt::format("{} and {} more", text, names.size() - index);
    text += (index == 0 ? "" : ", ") + names[index];
  }
  return text;
}

std::string briefing(GuardState& state, const Agent& agent) {
  const auto client = state.link.client_for(agent.name);
  std::string text = fmt::format("You are {}. ", agent.name);
  const std::string task = task_of(state, agent);
  if (agent.parent.empty()) {
    text += kTaskInstructions;
  } else {
    text += fmt::format(
        "You work for {}{}. Your first edit reserves a file, and you are told when one that you read changes.",
        agent.parent, task.empty() || agent.task ? "" : ", on its task " + task);
  }
  if (agent.task) text += "\nYou hold: " + describe_task(*client, read_task(*client, task), kTaskPartBytes);
  std::vector<std::string> paths;
  for (const Reservation& held :
       agent.has_reserved ? reservations_of_agent(*client, agent.name) : std::vector<Reservation>())
    paths.push_back(shown_path(agent, held.place.path()));
  if (!paths.empty()) text += "\nYou have reserved: " + listed(paths);
  if (!agent.parent.empty()) return text;
  text += '\n' + totals(*client);
  for (const Task& ready : first_ready(*client, kReadyShown))
    text += fmt::format("\nReady: {}: {}", ready.id, printable(utf8_prefix(ready.title, kTitleShownBytes)));
  return text;
}

}  // namespace

HeldTask held_task(const Task& task) {
  return {task.id, task.version_of("work"), task.record.at("record_version").as_int64(), task.version_of("title"),
          task.version_of("details")};
}

void await_confirmation(Agent& agent, const std::string& what) {
  agent.code.clear();
  if (std::ranges::count(agent.unconfirmed, what) == 0 && agent.unconfirmed.size() < kMostUnconfirmed)
    agent.unconfirmed.push_back(what);
}

std::string totals(Client& client) {
  const std::string counts = counts_text(count_tasks(client));
  return "Tasks: " + (counts.empty() ? "none" : counts) + '.';
}

std::string request_to_confirm(std::string_view code) {
  return fmt::format("Check that your work still fits. Then pass seen \"{}\" to kslate_finish.", code);
}

std::string shown_path(const Agent& agent, const std::string& path) {
  return printable(!agent.tree.empty() && path.starts_with(agent.tree + '/') ? path.substr(agent.tree.size() + 1)
                                                                             : path);
}

News::News(GuardState& state, Agent& agent, size_t most_bytes) : state_(state), agent_(agent) {
  has_briefing_ = agent.needs_briefing;
  if (has_briefing_) add(briefing(state, agent));
  for (; items_ < agent.news.size() && (text_.empty() || text_.size() + agent.news[items_].size() < most_bytes);
       ++items_)
    add(agent.news[items_]);
  if (items_ < agent.news.size()) {
    add("More follows at your next tool call.");
    return;
  }
  add_changes(most_bytes);
  if (!agent.task || (changes_.empty() && (agent.unconfirmed.empty() || !agent.code.empty()))) return;
  code_ = random_hex(kCodeBytes);
  add(request_to_confirm(code_));
}

void News::add(const std::string& part) { text_ += (text_.empty() ? "kslate: " : "\n") + part; }

void News::add_changes(size_t most_bytes) {
  changes_ = state_.files.changes_for(agent_);
  std::vector<std::string> others;
  for (const Reading& change : changes_) {
    const std::string path = shown_path(agent_, change.path);
    if (text_.size() + kListBytes + kLeastDiffBytes > most_bytes) {
      others.push_back(path);
      continue;
    }
    const size_t room = std::min(kDiffBytes, most_bytes - kListBytes - text_.size());
    add(fmt::format("{}, which you read, was changed {}:\n{}", path, change.cause,
                    state_.files.diff(change.told, state_.memory.file(change.path).value().digest, room)));
  }
  if (!others.empty()) add("These files, which you read, were changed too: " + listed(others));
}

void News::mark_told() {
  if (has_briefing_) agent_.needs_briefing = false;
  agent_.news.erase(agent_.news.begin(), agent_.news.begin() + static_cast<std::ptrdiff_t>(items_));
  for (const Reading& change : changes_) {
    state_.files.mark_told(change);
    if (agent_.task) await_confirmation(agent_, shown_path(agent_, change.path));
  }
  if (!code_.empty()) agent_.code = code_;
}

}  // namespace kslate::agents
