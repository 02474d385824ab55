#include "agents/guard/tool_calls.h"

#include <fmt/format.h>

#include "agents/guard/news.h"
#include "base/text.h"

namespace kslate::agents {
namespace {

constexpr size_t kDiffBytes = 3000;
constexpr size_t kMostRunning = 32;

std::vector<Place> reads_of(GuardState& state, const FileUse& use) {
  std::vector<std::string> paths = use.whole_reads;
  paths.insert(paths.end(), use.partial_reads.begin(), use.partial_reads.end());
  return state.repository.places_of(paths);
}

/// Ends a reservation whose task was taken from its holder, who may never call again to hear of that.
bool has_ended(GuardState& state, const Reservation& reservation) {
  if (reservation.task.empty() || !state.agents.contains(reservation.holder)) return false;
  const Agent& holder = state.agents.at(reservation.holder);
  return !keep_up_with_task(state, state.changing(holder.task || holder.parent.empty() ? holder.name : holder.parent));
}

/// The reservations of one path, as they concern one agent.
struct Holders {
  Holders(GuardState& state, Place file, const Agent& agent) : place(std::move(file)) {
    for (Reservation& reservation : reservations_of_path(*state.link.client_for(agent.name), place)) {
      const std::string& holder = reservation.holder;
      if (holder != agent.name && has_ended(state, reservation)) continue;
      const bool is_kin = holder == agent.name || holder == agent.parent || holder.starts_with(agent.name + '.');
      if (reservation.record == file_record(place)) {
        (is_kin ? kin : other) = std::move(reservation);
      } else if (!is_kin) {
        elsewhere.push_back(std::move(reservation));
      }
    }
  }

  Place place;
  /// Held by the agent, its parent or its subagent.
  std::optional<Reservation> kin;
  std::optional<Reservation> other;
  /// In other work trees.
  std::vector<Reservation> elsewhere;
};

void take_file(GuardState& state, Client& client, Agent& agent, const Holders& holders) {
  const std::string task = task_of(state, agent);
  if (holders.kin && holders.kin->holder != agent.name) return hand_over(state, *holders.kin, agent);
  if (holders.kin && holders.kin->task == task) return;
  agent.has_reserved = true;
  reserve(client, holders.place, task);
  if (holders.kin) return;
  for (const Reservation& overlap : holders.elsewhere) {
    agent.news.push_back(
        fmt::format("In the work tree {}, {}. Your edits may conflict with its edits when they are merged.",
                    printable(overlap.place.tree), overlap.text()));
  }
}

std::string refuse_stale(GuardState& state, Client& client, Agent& agent, const Place& place, Reading premise) {
  const std::string digest = state.memory.file(premise.path).value().digest;
  const std::string path = shown_path(agent, premise.path);
  const std::string reason = premise.seen.empty()
                                 ? fmt::format("{} was written {}, and you have not read it", path, premise.cause)
                                 : fmt::format("{} was changed {} since you read it", path, premise.cause);
  record_refusal(client, place, reason);
  const std::string diff = state.files.diff(premise.seen, digest, kDiffBytes);
  // A file that is gone or is no text cannot be read again, so one refusal must do.
  const bool can_be_read = !digest.empty() && state.memory.text(digest);
  if (!can_be_read) premise.seen = digest;
  if (agent.task && premise.is_watched && premise.told != digest) await_confirmation(agent, path);
  state.files.mark_told(std::move(premise));
  return fmt::format("{}:\n{}\n{}", reason, diff,
                     can_be_read ? "Read it again, and then make your edit on what is there now."
                                 : "Repeat your edit only if it still makes sense.");
}

}  // namespace

void begin_call(GuardState& state, Agent& agent, const HookEvent& event) {
  const FileUse& use = event.use;
  RunningCall call{.id = event.call, .is_command = use.is_command};
  if (use.may_write_more) call.tree = as_utf8(state.repository.tree_of(event.speaker.folder));
  const std::vector<Place> reads = reads_of(state, use);
  for (const Place& place : reads) state.files.before_read(agent, place.path());
  for (const Place& place : state.repository.places_of(use.writes))
    call.writes[place.path()] = state.files.look_at(place.path()).digest;
  call.started = system_now();
  if (agent.calls.size() == kMostRunning) agent.calls.erase(agent.calls.begin());
  if (use.is_command || !reads.empty() || !call.writes.empty()) agent.calls.push_back(std::move(call));
}

std::string judge_edit(GuardState& state, Agent& agent, const HookEvent& event) {
  const auto client = state.link.client_for(agent.name);
  std::vector<Holders> files;
  for (Place& place : state.repository.places_of(event.use.writes)) files.emplace_back(state, std::move(place), agent);
  for (const Holders& file : files) {
    if (!file.other || try_to_claim(*client, file.place)) continue;
    return fmt::format(
        "{}. Work on something else, and try again later; or ask for it with kslate_tell. Do not change "
        "it through the shell.",
        file.other->text());
  }
  for (const Holders& file : files) {
    if (auto premise = state.files.stale_premise(agent, file.place.path(), event.use.overwrites))
      return refuse_stale(state, *client, agent, file.place, std::move(*premise));
  }
  for (const Holders& file : files) take_file(state, *client, agent, file);
  return "";
}

Changed end_call(GuardState& state, Agent& agent, const HookEvent& event) {
  const auto found = std::ranges::find(agent.calls, event.call, &RunningCall::id);
  if (found == agent.calls.end()) return {};
  Changed changed;
  for (const auto& [path, before] : found->writes) {
    const KnownFile file = state.files.look_at(path);
    if (file.digest == before || file.author != agent.name) continue;
    const std::optional<Reading> read = state.memory.reading(agent.name, path);
    if (read && read->seen != before) {
      agent.news.push_back(
          fmt::format("You have changed {}, which had changed since you read it. Check that this is still in it:\n{}",
                      shown_path(agent, path), state.files.diff(read->seen, before, kDiffBytes)));
    }
    state.files.after_write(agent, path, before);
    changed.named.push_back(state.repository.place_of(path));
  }
  changed.touched = state.repository.places_of(found->touched);
  const Timestamp started = found->started;
  agent.calls.erase(found);
  // An edit that began earlier and has not ended was refused by the host or its user.
  std::erase_if(agent.calls, [&](const RunningCall& call) {
    return !call.is_command && !call.writes.empty() && call.started + std::chrono::seconds(2) < started;
  });
  if (event.failed && !event.use.is_command) return changed;
  for (const Place& place : state.repository.places_of(event.use.partial_reads))
    state.files.after_read(agent, place.path(), started, false);
  for (const Place& place : state.repository.places_of(event.use.whole_reads))
    state.files.after_read(agent, place.path(), started, !event.failed);
  return changed;
}

void report_changes(GuardState& state, Agent& agent, const Changed& changed, bool is_command) {
  const auto client = state.link.client_for(agent.name);
  const auto warn = [&](std::string_view what, const Reservation& held) {
    agent.news.push_back(fmt::format("{}, but {}. Leave the file alone now, and tell it what changed with kslate_tell.",
                                     what, held.text()));
  };
  for (const Place& place : changed.named) {
    record_content(*client, place, state.memory.file(place.path()).value().digest);
    if (!is_command) continue;
    const Holders holders(state, place, agent);
    if (holders.other) warn("Your command changed a file", *holders.other);
    if (!holders.other) take_file(state, *client, agent, holders);
  }
  for (const Place& place : changed.touched) {
    if (const Holders holders(state, place, agent); holders.other)
      warn("A file changed while your command ran", *holders.other);
  }
}

}  // namespace kslate::agents
