#include "agents/guard/task_tools.h"

#include <fmt/format.h>

#include "agents/guard/news.h"
#include "agents/project/policy.h"
#include "agents/project/records.h"
#include "agents/project/team.h"
#include "agents/tasks/plan.h"
#include "api/writes.h"
#include "base/text.h"
#include "model/row.h"

namespace kslate::agents {
namespace {

constexpr size_t kPartBytes = 4000;
constexpr size_t kListBytes = 12'000;

bool is_set(const Json& arguments, std::string_view name) {
  return arguments.find(name) != nullptr && arguments.at(name).as_bool();
}

std::string some_text(const Json& arguments, std::string_view name) {
  if (is_blank(arguments.text(name))) throw malformed(fmt::format("{} needs some text", name));
  return std::string(arguments.text(name));
}

std::string plan(Client& client, const Json& arguments) {
  std::vector<TaskText> tasks;
  for (const Json& given : arguments.at("tasks").as_array()) {
    TaskText& task = tasks.emplace_back(
        TaskText{std::string(given.text("id")), std::string(given.text("title")), std::string(given.text("details"))});
    if (const Json* needs = given.find("needs")) decode_into(*needs, task.needs);
    if (const Json* priority = given.find("priority")) task.priority = *priority;
  }
  const bool lacks_ids = std::ranges::count(tasks, "", &TaskText::id) > 0;
  make_ids(client, tasks);
  const size_t added = add_tasks(client, tasks);
  std::string text = fmt::format("Added {}", added);
  if (added < tasks.size()) text += fmt::format("; {} were there already", tasks.size() - added);
  for (const TaskText& task : tasks) {
    if (lacks_ids) text += (&task == tasks.data() ? ". Their ids: " : ", ") + task.id;
  }
  return text + ". " + totals(client);
}

std::string overview(Client& client, const std::string& agent) {
  std::string text = fmt::format("You are {}. {}", agent, totals(client));
  for (const Teammate& other : list_team(client)) {
    if (other.name == agent || other.state != "active") continue;
    text += fmt::format("\nAgent {}", other.name);
    if (!other.files.empty()) text += " holds " + printable(some_of({other.files.begin(), other.files.end()}));
  }
  const std::vector<Task> tasks = list_tasks(client, Which::kOpen);
  for (size_t index = 0; index < tasks.size(); ++index) {
    if (text.size() > kListBytes) return text + fmt::format("\n({} more are left out.)", tasks.size() - index);
    text += fmt::format("\n{} ({}): {}", tasks[index].id, state_text(tasks[index]), printable(tasks[index].title));
  }
  return text;
}

/// Nothing if no task is ready.
std::optional<Task> claim_next(Client& client) {
  const Json receipt = client.ask({.op = op<api::ClaimNext>(), .class_name = kTasksClass, .field = "work"});
  return receipt.is_null() ? std::nullopt : std::optional(read_task(client, id_of(receipt.text("record"))));
}

/// Nothing if the task may yet become ready and the caller will wait.
std::optional<Task> claim_named(Client& client, const std::string& id, const Agent& agent, bool may_wait) {
  const Task task = read_task(client, id);
  if (task.state != "ready" && task.holder != agent.name) {
    const bool needs_person = task.is_closed() || task.state == "parked" || !task.stuck_needs.empty();
    if (may_wait && !needs_person) return std::nullopt;
    throw Refusal(Code::kBlocked, fmt::format("the task {} is {}. {}", id, state_text(task),
                                              needs_person ? "Only a person can change that." : "Take another."));
  }
  client.ask(call_with(op<api::Claim>(), task_record(id), "work",
                       Json::object({{"expected_version", task.version_of("work")}})));
  return read_task(client, id);
}

std::optional<std::string> take(Client& client, Agent& agent, const std::string& id, bool may_wait) {
  if (agent.task && !id.empty() && id != agent.task->id) {
    throw Refusal(Code::kHeld, fmt::format("you hold the task {}. End it with kslate_finish or kslate_give_up first.",
                                           agent.task->id));
  }
  if (agent.task)
    return "You hold this already. " + describe_task(client, read_task(client, agent.task->id), kPartBytes);
  const std::optional<Task> task = id.empty() ? claim_next(client) : claim_named(client, id, agent, may_wait);
  if (task) {
    begin_work(agent, *task);
    return describe_task(client, *task, kPartBytes);
  }
  const Counts counts = count_tasks(client);
  const bool may_come = counts.contains("held") || counts.contains("delayed") || counts.contains("ready");
  if (may_wait && (may_come || counts.empty() || !id.empty())) return std::nullopt;
  return fmt::format("No task is ready. {}{}", totals(client), may_come ? " Pass wait_seconds to wait for one." : "");
}

const HeldTask& task_held_by(const Agent& agent) {
  if (agent.task) return *agent.task;
  throw Refusal(Code::kNotHolder, agent.parent.empty()
                                      ? "you hold no task; kslate_take gives you one"
                                      : "you hold no task; only the agent that took a task can end it");
}

Json fenced(const HeldTask& task, Json members) {
  return members.add("based_on", Json::Array(1, to_json(Premise{"work", task.claim, std::string(kFence)})));
}

/// The notice of a change may have gone out with an answer that the model has yet to see.
void check_changes_were_seen(GuardState& state, Agent& agent, std::string_view code) {
  for (const Agent* helper : helpers_of(state, agent)) state.files.pass_on(*helper, agent);
  state.files.look_again(agent);
  const bool has_untold = !state.files.changes_for(agent).empty() || !agent.news.empty();
  if (!has_untold && (agent.unconfirmed.empty() || (!code.empty() && code == agent.code))) return;
  if (has_untold)
    throw Refusal(Code::kStalePremise, "the task is not finished, since there is news that you have not seen");
  // With no code, the news that goes with this refusal has one.
  throw Refusal(Code::kStalePremise,
                fmt::format("the task is not finished, since you did not pass the `seen` code for the changes to: {}{}",
                            some_of({agent.unconfirmed.begin(), agent.unconfirmed.end()}),
                            agent.code.empty() ? "" : '\n' + request_to_confirm(agent.code)));
}

std::string finish(GuardState& state, Client& client, Agent& agent, const Json& arguments) {
  const HeldTask task = task_held_by(agent);
  Json result = Json::object({{"value", some_text(arguments, "result")}});
  check_changes_were_seen(state, agent, arguments.text("seen"));
  std::vector<std::string> paths;
  for (const Reservation& held : reservations_of_agent(client, agent.name)) paths.push_back(held.place.relative);
  if (!paths.empty()) result.add("evidence", "edited " + some_of({paths.begin(), paths.end()}));
  const std::vector<Premise> shown{{"title", task.title}, {"details", task.details}};
  const Json done = Json::object(
      {{"lease_seconds", 0}, {"done", true}, {"expected_version", task.claim}, {"based_on", to_json(shown)}});
  const std::string record = task_record(task.id);
  const Json receipt = client
                           .ask(transaction_of({write_of("put", record, "result", fenced(task, result)),
                                                write_of("claim", record, "work", done)}))
                           .at("receipts")
                           .as_array()
                           .back();
  end_work(state, agent);
  if (!receipt.at("done").as_bool()) {
    throw Refusal(
        Code::kStalePremise,
        fmt::format(
            "the task {} is NOT done, and is back on the list, since a task that it needs has been reopened or added",
            task.id));
  }
  return fmt::format("Finished {}. {}", task.id, totals(client));
}

std::string give_up(GuardState& state, Client& client, Agent& agent, const Json& arguments) {
  const HeldTask task = task_held_by(agent);
  const std::string reason = some_text(arguments, "reason");
  const std::string record = task_record(task.id);
  Json::Array writes;
  Json release = Json::object({{"lease_seconds", 0}, {"error", reason}});
  if (!is_set(arguments, "failed")) {
    writes.push_back(write_of("append", record, "notes", Json::object({{"value", "Given back: " + reason}})));
    release = giving_back();
  }
  writes.push_back(write_of("claim", record, "work", release.add("expected_version", task.claim)));
  client.ask(transaction_of(std::move(writes)));
  end_work(state, agent);
  return fmt::format("Gave back {}. {}", task.id, totals(client));
}

std::string note(GuardState& state, Client& client, const Agent& agent, const Json& arguments) {
  const std::string text = some_text(arguments, "text");
  const std::string id = arguments.text("id").empty() ? task_of(state, agent) : std::string(arguments.text("id"));
  if (is_set(arguments, "checkpoint")) {
    const HeldTask& task = task_held_by(agent);
    if (id != task.id) throw malformed("a checkpoint is for the task that you hold, which is " + task.id);
    client.ask(
        call_with(op<api::Checkpoint>(), task_record(id), "",
                  fenced(task, Json::object({{"role", "agent"}, {"document", Json::object({{"text", text}})}}))));
    return "Saved the checkpoint of " + id + '.';
  }
  if (id.empty()) throw malformed("you hold no task, so name one as id");
  read_task(client, id);
  client.ask(call_with(op<api::Append>(), task_record(id), "notes", Json::object({{"value", text}})));
  return "Noted on " + id + '.';
}

}  // namespace

std::optional<std::string> run_team_tool(Client& client, const std::string& agent, std::string_view tool,
                                         const Json& arguments) {
  if (tool == "kslate_plan") return plan(client, arguments);
  if (tool == "kslate_tell") {
    const auto names = tell(client, agent, std::string(arguments.text("to")), std::string(arguments.text("text")));
    return fmt::format("Sent to {}.", fmt::join(names, ", "));
  }
  if (tool != "kslate_tasks") return std::nullopt;
  if (arguments.text("id").empty()) return overview(client, agent);
  const Task task = read_task(client, arguments.text("id"));
  return fmt::format("{}\nIt is {}.", describe_task(client, task, kPartBytes), state_text(task));
}

std::optional<std::string> run_holder_tool(GuardState& state, Agent& agent, std::string_view tool,
                                           const Json& arguments, bool may_wait) {
  const auto client = state.link.client_for(agent.name);
  if (tool == "kslate_take") return take(*client, agent, std::string(arguments.text("id")), may_wait);
  if (tool == "kslate_finish") return finish(state, *client, agent, arguments);
  if (tool == "kslate_give_up") return give_up(state, *client, agent, arguments);
  return note(state, *client, agent, arguments);
}

}  // namespace kslate::agents
