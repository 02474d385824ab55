#include "agents/guard/events.h"

#include <fmt/format.h>

#include <fstream>

#include "agents/guard/news.h"
#include "agents/guard/tool_calls.h"
#include "agents/project/records.h"

namespace kslate::agents {
namespace {

/// Claude Code cuts a hook's context at 10,000 characters.
constexpr size_t kNewsBytes = 8000;
constexpr size_t kNewsBesideRefusalBytes = 4500;
constexpr size_t kEvidenceBytes = 1000;

/// Whether the part of the transcript that is new has the mark of a compaction.
bool has_compacted(Agent& agent, const HookEvent& event) {
  std::ifstream file(event.transcript, std::ios::binary | std::ios::ate);
  if (!file) return false;
  const int64_t size = file.tellg();
  const bool is_known = std::exchange(agent.transcript, event.transcript) == event.transcript;
  // The mark begins with the line break that ended the last line read.
  const int64_t start = std::max<int64_t>(std::exchange(agent.transcript_bytes, size) - 1, 0);
  if (!is_known || start >= size) return false;
  std::string added(size - start, '\0');
  file.seekg(start).read(added.data(), size - start);
  return added.find(event.compaction_mark) != std::string::npos;
}

/// The part of an event's handling that needs no gateway, so that an outage leaves no false memory.
Changed note_event(GuardState& state, Agent& agent, const HookEvent& event) {
  if (event.kind == event::kStart || (!event.transcript.empty() && has_compacted(agent, event)))
    agent.needs_briefing = true;
  if (event.kind == event::kPrompt || event.kind == event::kTurnEnd) agent.calls.clear();
  if (event.kind == event::kPrompt) agent.is_warned = false;
  if (event.kind != event::kStart) agent.is_in_turn = event.kind != event::kTurnEnd && event.kind != event::kEnd;
  if (event.kind == event::kEnd) agent.leaving = "its session ended";
  if (event.kind == event::kBefore) begin_call(state, agent, event);
  return event.kind == event::kAfter ? end_call(state, agent, event) : Changed();
}

bool is_edit(const Agent& agent, const HookEvent& event) {
  return event.kind == event::kBefore && !agent.calls.empty() && agent.calls.back().id == event.call &&
         !agent.calls.back().is_command && !agent.calls.back().writes.empty();
}

/// Returns why the call may not run; empty if it may.
std::string decide(GuardState& state, Agent& agent, const HookEvent& event, const Changed& changed) {
  if (event.kind == event::kEnd) see_off(state, agent);
  if (event.kind == event::kTurnEnd && !agent.task) end_work(state, agent);
  if (event.kind == event::kEnd || event.kind == event::kTurnEnd) return "";
  report_changes(state, agent, changed, event.use.is_command);
  const bool has_its_task = keep_up(state, agent);
  agent.is_stopped = false;
  if (!is_edit(agent, event)) return "";
  return has_its_task ? judge_edit(state, agent, event) : "it was for a task that you have lost.";
}

void tell_of_stop(Agent& agent, const HookEvent& event, const Refusal& stop, Verdict& verdict) {
  const std::string text =
      fmt::format("{} has stopped you. End your turn, and change nothing more.\n{}",
                  name_of(stop.details.text("author")), quoted_lines(stop.details.text("evidence"), kEvidenceBytes));
  if (is_edit(agent, event)) verdict.refusal = text;
  if (verdict.refusal.empty() && event.takes_context && !agent.is_stopped) verdict.context = "kslate: " + text;
  agent.is_stopped |= event.takes_context || !verdict.refusal.empty();
}

}  // namespace

void take_event(GuardState& state, const HookEvent& event, pid_t process,
                const std::function<bool(const Verdict&)>& answer) {
  if (event.kind == event::kEnd && !state.agents.contains(name_for(event.speaker))) {
    answer({});
    return;
  }
  Agent& agent = agent_for(state, event.speaker, process);
  // A task tool's own answer brings the news.
  if (event.is_task_tool && event.kind == event::kBefore) {
    answer({.agent = agent.name});
    return;
  }
  const Changed changed = note_event(state, agent, event);
  Verdict verdict;
  std::optional<News> news;
  try {
    verdict.refusal = decide(state, agent, event, changed);
    if (event.takes_context || !verdict.refusal.empty())
      news.emplace(state, agent, verdict.refusal.empty() ? kNewsBytes : kNewsBesideRefusalBytes);
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const Refusal*>(&error);
    if (refusal != nullptr && refusal->code == Code::kStopped) {
      tell_of_stop(agent, event, *refusal, verdict);
    } else if (!std::exchange(agent.is_warned, true) || is_edit(agent, event)) {
      verdict.outage = error.what();
    }
  }
  if (!verdict.refusal.empty()) {
    agent.calls.pop_back();
    verdict.refusal = "kslate refused this edit: " + verdict.refusal;
    if (news && !news->text().empty()) verdict.refusal += '\n' + news->text();
  } else if (news) {
    verdict.context = news->text();
  }
  if (answer(verdict) && news) news->mark_told();
}

}  // namespace kslate::agents
