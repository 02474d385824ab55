#include "agents/guard/sessions.h"

#include <fmt/format.h>

#include "agents/guard/host_process.h"
#include "agents/guard/news.h"
#include "agents/project/policy.h"
#include "agents/project/records.h"
#include "agents/tasks/task.h"
#include "api/writes.h"
#include "base/text.h"
#include "model/row.h"

namespace kslate::agents {
namespace {

using namespace std::chrono_literals;

constexpr Duration kRemembered = 7 * 24h;
/// A command that never ends keeps its agent's leases for this long.
constexpr Duration kLongestCommand = 1h;
constexpr int kRenewalsPerLease = 3;
constexpr size_t kMessageBytes = 4500;
constexpr size_t kTaskPartBytes = 1000;
constexpr std::string_view kDied = "its agent's host was killed";

Duration shortest_lease(Client& client) {
  Duration shortest = Duration::max();
  for (const auto& [name, field] :
       {std::pair(kTasksClass, "work"), {kFilesClass, "hold"}, {kAgentsClass, "presence"}}) {
    const Json definition = client.ask({.op = op<api::GetClass>(), .class_name = name});
    shortest = std::min(shortest, parse_duration(definition.at("fields").at(field).text("lease")).value());
  }
  return shortest;
}

Reply claim(Client& client, const std::string& record, std::string_view field, Json members) {
  return client.send(call_with(op<api::Claim>(), record, field, std::move(members)), {});
}

void renew_if_due(GuardState& state, Client& client, Agent& agent) {
  const Timestamp now = system_now();
  if (agent.renewed_at && now >= *agent.renewed_at && now < *agent.renewed_at + state.lease / kRenewalsPerLease) return;
  state.lease = shortest_lease(client);
  const std::string record = record_name(kAgentsClass, agent.name);
  if (!agent.renewed_at || claim(client, record, "presence", Json::object({{"renew", true}})).refusal) {
    client.ask(transaction_of(
        {write_of("claim", record, "presence", Json::object()),
         write_of("put", record, "about", Json::object({{"value", Json::object({{"tree", agent.tree}})}}))}));
  }
  // A refusal means that the task is lost, which the next look at it shows.
  if (agent.task) {
    claim(client, task_record(agent.task->id), "work",
          Json::object({{"renew", true}, {"expected_version", agent.task->claim}}));
  }
  if (agent.has_reserved) renew(client, reservations_of_agent(client, agent.name));
  agent.renewed_at = now;
}

/// False if more are left.
bool take_messages(Client& client, Agent& agent) {
  const Json inbox = client.ask(call_with(op<api::GetField>(), record_name(kAgentsClass, agent.name), "inbox",
                                          Json::object({{"after", agent.inbox}})));
  for (const Json& entry : inbox.at("entries").as_array()) {
    agent.inbox = entry.at("version").as_int64();
    if (entry.find("value") == nullptr) continue;
    const std::string_view author = entry.text("author");
    const bool is_agent = std::ranges::count(author, '/') > 1;
    agent.news.push_back(fmt::format("Message from {} {}:\n{}", is_agent ? "the agent" : "the person", name_of(author),
                                     quoted_lines(entry.text("value"), kMessageBytes)));
  }
  return inbox.find("truncated") == nullptr;
}

/// Follows the agent's own record, which has its messages and shows whether a stop has ended its presence.
void follow_own_record(GuardState& state, Client& client, Agent& agent) {
  const std::optional<Json> own = read_record(client, record_name(kAgentsClass, agent.name), "presence");
  if (!own || field_in(*own, "presence").text("state") != "held") {
    agent.renewed_at.reset();
    renew_if_due(state, client, agent);
  }
  const int64_t record_version = own ? own->at("record_version").as_int64() : 0;
  if (record_version != agent.record_version && take_messages(client, agent)) agent.record_version = record_version;
}

/// How the news of a lost task begins.
std::string loss_of(std::string_view task) { return fmt::format("You no longer hold the task {}, ", task); }

/// What the person who ended the claim gave as the reason; empty if nobody did.
std::string reason_for_loss(Client& client, const HeldTask& held) {
  const Reply reply = client.send(
      call_with(op<api::History>(), task_record(held.id), "", Json::object({{"field", "work"}, {"outcome", kApplied}})),
      {});
  std::string reason;
  for (const Json& row : reply.refusal ? Json::Array() : reply.answer.at("rows").as_array()) {
    if (row.at("version").as_int64() <= held.claim) break;
    const bool gives_reason = row.text("op") != ops::kClaim && !row.text("evidence").empty();
    reason = gives_reason ? fmt::format("\nThe reason that {} gave:\n{}", name_of(row.text("author")),
                                        quoted_lines(row.text("evidence"), kTaskPartBytes))
                          : "";
  }
  return reason;
}

/// False if the task is no longer the agent's.
bool follow_task(Client& client, Agent& agent, HeldTask& held) {
  const std::optional<Task> work = find_task(client, held.id, "work");
  if (!work || work->version_of("work") != held.claim || work->holder != agent.name) {
    agent.news.push_back(fmt::format("{}which is now {}. Stop working on it.{}", loss_of(held.id),
                                     work ? state_text(*work) : "deleted", reason_for_loss(client, held)));
    return false;
  }
  if (work->record.at("record_version") == Json(held.record_version)) return true;
  const Task task = read_task(client, held.id);
  if (task.version_of("title") != held.title || task.version_of("details") != held.details) {
    agent.news.push_back("Your task has been changed. It now reads:\n" + describe_task(client, task, kTaskPartBytes));
    await_confirmation(agent, "the task's text");
  }
  held = held_task(task);
  return true;
}

bool has_running_command(const Agent& agent, Timestamp now) {
  return std::ranges::any_of(
      agent.calls, [&](const RunningCall& call) { return call.is_command && now < call.started + kLongestCommand; });
}

void look_after(GuardState& state, Agent& agent, Timestamp now) {
  if (agent.leaving.empty() && !agent.process.empty() && !is_alive(agent.process))
    state.changing(agent.name).leaving = kDied;
  if (!agent.leaving.empty()) return see_off(state, state.changing(agent.name));
  if (!has_running_command(agent, now) || now < agent.active_at + state.lease / kRenewalsPerLease) return;
  for (const std::string& name : {agent.name, agent.parent}) {
    if (!state.agents.contains(name)) continue;
    state.changing(name).active_at = now;
    renew_if_due(state, *state.link.client_for(name), state.changing(name));
  }
}

}  // namespace

GuardState::GuardState(const Project& project)
    : link(project), repository(project.tree.shared), memory(project.home() / kMemoryFile) {
  memory.forget_before(system_now() - kRemembered);
  agents = memory.agents();
  step([&] { files.resume(); });
}

void GuardState::step(const std::function<void()>& body) {
  std::exception_ptr failure;
  memory.roll_back();
  memory.begin();
  // What the step did at the gateway stands even if it then failed, so that is saved too.
  try {
    files.catch_up();
    body();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  for (const std::string& name : std::exchange(unsaved_, {})) memory.save(agents.at(name));
  memory.commit();
  if (failure) std::rethrow_exception(failure);
}

Agent& GuardState::changing(const std::string& name) {
  Agent& agent = agents.at(name);
  unsaved_.insert(name);
  return agent;
}

Agent& agent_for(GuardState& state, const Speaker& speaker, pid_t process) {
  const std::string name = name_for(speaker);
  const Timestamp now = system_now();
  Agent& agent = state.agents.try_emplace(name, Agent{.name = name, .started_at = now}).first->second;
  state.changing(name).active_at = now;
  if (!speaker.subagent.empty())
    agent.parent = agent_for(state, {speaker.host, speaker.session, "", speaker.folder}, process).name;
  if (agent.tree.empty() || agent.has_left) agent.tree = as_utf8(state.repository.tree_of(speaker.folder));
  if (!agent.renewed_at || !agent.leaving.empty() || (!agent.process.empty() && !is_alive(agent.process)))
    agent.process = host_process_of(process, speaker.host);
  agent.leaving.clear();
  agent.has_left = false;
  return agent;
}

std::string task_of(const GuardState& state, const Agent& agent) {
  if (agent.task) return agent.task->id;
  return state.agents.contains(agent.parent) ? task_of(state, state.agents.at(agent.parent)) : "";
}

bool keep_up(GuardState& state, Agent& agent) {
  if (state.agents.contains(agent.parent))
    renew_if_due(state, *state.link.client_for(agent.parent), state.changing(agent.parent));
  const auto client = state.link.client_for(agent.name);
  renew_if_due(state, *client, agent);
  follow_own_record(state, *client, agent);
  return keep_up_with_task(state, agent);
}

bool keep_up_with_task(GuardState& state, Agent& agent) {
  if (!agent.task || follow_task(*state.link.client_for(agent.name), agent, *agent.task)) return true;
  for (Agent* helper : helpers_of(state, agent)) helper->news.push_back(agent.news.back());
  end_work(state, agent);
  return false;
}

void begin_work(Agent& agent, const Task& task) {
  agent.task = held_task(task);
  for (std::string& news : agent.news) {
    if (news.starts_with(loss_of(task.id)))
      news.replace(0, news.find('\n'), "You had lost this task and its files, and now hold the task afresh.");
  }
}

std::vector<Agent*> helpers_of(GuardState& state, const Agent& agent) {
  std::vector<Agent*> helpers;
  for (const auto& [name, child] : state.agents) {
    if (child.parent == agent.name && !child.has_left && !child.task) helpers.push_back(&state.changing(name));
  }
  return helpers;
}

void end_work(GuardState& state, Agent& agent) {
  for (Agent* helper : agent.task ? helpers_of(state, agent) : std::vector<Agent*>()) end_work(state, *helper);
  agent.task.reset();
  agent.unconfirmed.clear();
  agent.code.clear();
  state.memory.unwatch(agent.name);
  if (!agent.has_reserved) return;
  const auto client = state.link.client_for(agent.name);
  release(*client, reservations_of_agent(*client, agent.name));
  agent.has_reserved = false;
}

void hand_over(GuardState& state, const Reservation& reservation, Agent& taker) {
  release(*state.link.client_for(reservation.holder), {reservation});
  taker.has_reserved = true;
  reserve(*state.link.client_for(taker.name), reservation.place, task_of(state, taker));
}

void see_off(GuardState& state, Agent& agent) {
  agent.calls.clear();
  const auto client = state.link.client_for(agent.name);
  if (agent.task) {
    Json members = agent.leaving == kDied ? Json::object({{"lease_seconds", 0}, {"error", kDied}}) : giving_back();
    claim(*client, task_record(agent.task->id), "work", members.add("expected_version", agent.task->claim));
    agent.news.push_back(loss_of(agent.task->id) + "which was given back when your session ended.");
  } else if (state.agents.contains(agent.parent)) {
    Agent& parent = state.changing(agent.parent);
    if (agent.leaving != kDied && !parent.has_left && (parent.task || parent.is_in_turn)) {
      state.files.pass_on(agent, parent);
      for (const Reservation& held : reservations_of_agent(*client, agent.name)) hand_over(state, held, parent);
    }
  }
  end_work(state, agent);
  if (agent.renewed_at) claim(*client, record_name(kAgentsClass, agent.name), "presence", giving_back());
  agent.renewed_at.reset();
  agent.leaving.clear();
  agent.has_left = agent.needs_briefing = true;
  for (auto& [name, child] : state.agents) {
    if (child.parent == agent.name && !child.has_left) state.changing(name).leaving = "its parent has left";
  }
}

bool look_after_agents(GuardState& state) {
  const Timestamp now = system_now();
  bool is_needed = false;
  for (auto& [name, agent] : state.agents) {
    if (agent.has_left) continue;
    try {
      look_after(state, agent, now);
    } catch (const Refusal&) {
      // It has been stopped, or the policy has changed, so there is nothing that it could give back.
      agent.has_left = !agent.leaving.empty();
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the next look tries again.
    }
    is_needed |= !agent.has_left && now < agent.active_at + state.lease;
  }
  return is_needed;
}

}  // namespace kslate::agents
