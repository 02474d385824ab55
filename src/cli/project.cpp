// The commands for a repository whose coding agents kslate guards.

#include <fmt/format.h>

#include "agents/guard/guard.h"
#include "agents/hooks/hook.h"
#include "agents/project/refusals.h"
#include "agents/project/team.h"
#include "agents/setup/doctor.h"
#include "agents/setup/setup.h"
#include "agents/tasks/task.h"
#include "base/text.h"
#include "cli/calls.h"
#include "net/http.h"
#include "server/signals.h"
#include "terminal/layout.h"

namespace kslate::cli {
namespace {

namespace fs = std::filesystem;
using agents::Finding;

constexpr size_t kTasksShown = 20;

void print_finding(const Finding& finding) {
  const Colour colour = finding.level == agents::kFault ? Colour::kRed : Colour::kPlain;
  print_line(fmt::format("{:<6}{}", finding.level, finding.text),
             finding.level == agents::kFine ? Colour::kGreen : colour);
}

agents::SharedGateway gateway_named_in(const Input& input) {
  const ClientCredentials given = credentials_of(input);
  const std::string token = given.token_file.empty() ? given.token : net::read_token(given.token_file);
  if (token.empty()) throw UsageError("--server needs your token, in KSLATE_APIKEY or --token-file");
  return {input.text("--server"), token, given.ca_file.empty() ? "" : fs::absolute(given.ca_file).string()};
}

void setup(const Input& input) {
  const std::optional<WorkTree> tree = work_tree_of(".");
  if (!tree) throw std::runtime_error("this is not a git repository; go to one, or run `git init`");
  const agents::Project project{*tree};
  if (input.has("--remove")) {
    const std::vector<std::string> changed = agents::unwire(project, input.all("--host"));
    for (const std::string& file : changed) print_line("Took kslate out of " + file);
    if (changed.empty()) print_line("There is nothing to remove.");
    if (!input.has("--host") && fs::exists(project.home()))
      print_line(fmt::format("The tasks and the history stay in {}.", project.home().string()));
    return;
  }
  agents::SetUp wanted{.hosts = input.all("--host"), .uses_own_gateway = input.has("--local")};
  if (input.has("--server")) wanted.gateway = gateway_named_in(input);
  const std::vector<std::string> changed = agents::set_up(project, wanted);
  for (const std::string& file : changed) print_line("Wrote " + file);
  if (changed.empty()) print_line("The hosts' files are wired already.");
  const std::vector<Finding> findings = agents::examine(project);
  for (const Finding& finding : findings) {
    if (finding.level != agents::kFine) print_finding(finding);
  }
  const bool is_ready = std::ranges::count(findings, agents::kFault, &Finding::level) == 0;
  print_line(is_ready ? "Agents that you start here from now on are guarded." : "Then check with `kslate doctor`.",
             Colour::kBold);
}

void doctor(const Input& input) {
  std::optional<agents::Project> project = agents::Project::find(".");
  const std::optional<WorkTree> tree = work_tree_of(".");
  if (!tree) throw std::runtime_error("this is not a git repository; go to one, and run `kslate setup`");
  const std::vector<Finding> findings = agents::examine(project.value_or(agents::Project{*tree}));
  const bool is_fine = std::ranges::count(findings, agents::kFault, &Finding::level) == 0;
  Json::Array listed;
  for (const Finding& finding : findings) {
    listed.push_back(Json::object({{"level", finding.level}, {"text", as_utf8(finding.text)}}));
    if (!input.wants_json()) print_finding(finding);
  }
  if (input.wants_json()) print_json(Json::object({{"ok", is_fine}, {"findings", listed}}));
  if (!is_fine) throw Failed();
}

void tell(const Input& input) {
  const std::vector<std::string> names = agents::tell(*connect_to_project(input), "", input.text("TO"), input.prose());
  if (input.wants_json()) return print_json(Json::object({{"told", to_json(names)}}));
  print_line(fmt::format("Sent to {}; it arrives at the next tool call.", fmt::join(names, ", ")));
}

void studio(const Input& /*input*/) {
  const server::Signals signals;
  agents::ProjectGateway gateway(agents::Project::open());
  const agents::SharedGateway found = gateway.locate();
  print_line(
      fmt::format("{}/studio/#/?token={}", found.server.substr(0, found.server.find_last_not_of('/') + 1), found.token),
      Colour::kBold);
  print_line("Open this in your browser. It holds your key, so do not share it. Press Ctrl-C when you are done.");
  flush_output();
  signals.until_stopped([](bool got_sighup) { return !got_sighup; });
}

}  // namespace

void show_project(const Input& input) {
  const auto client = connect_to_project(input);
  const std::vector<agents::Teammate> team = agents::list_team(*client);
  const agents::Counts counts = agents::count_tasks(*client);
  const std::vector<agents::Task> tasks = agents::list_tasks(*client, agents::Which::kOpen);
  const std::vector<std::string> stopped = agents::list_stopped(*client);
  const std::vector<agents::RefusedEdit> refusals = agents::latest_refusals(*client);
  if (input.wants_json()) {
    return print_json(Json::object({{"agents", to_json(team)},
                                    {"stopped", to_json(stopped)},
                                    {"counts", to_json(counts)},
                                    {"tasks", to_json(tasks)},
                                    {"refusals", to_json(refusals)}}));
  }
  print_line(team.empty() ? "No agent is running." : "Agents:", Colour::kBold);
  for (const agents::Teammate& member : team) {
    print_line(fmt::format("  {}  {} in {}{}", member.name, member.state, member.tree,
                           member.task.empty() ? "" : ", on the task " + member.task));
    if (!member.files.empty()) print_line("      holds " + some_of({member.files.begin(), member.files.end()}));
  }
  for (const std::string& identity : stopped)
    print_line(fmt::format("{} is stopped; `kslate unstop {} --evidence WHY` lets it back in.",
                           agents::name_of(identity), shell_word(identity)));
  print_line(counts.empty() ? "There are no tasks; `kslate task add TITLE` adds one."
                            : "Tasks: " + agents::counts_text(counts),
             Colour::kBold);
  // What needs the person comes first.
  std::multimap<std::tuple<bool, bool, bool>, const agents::Task*> ordered;
  for (const agents::Task& task : tasks)
    ordered.emplace(
        std::tuple(task.state != "parked" && task.stuck_needs.empty(), task.state != "held", task.state != "ready"),
        &task);
  for (size_t shown = 0; const auto& [urgency, task] : ordered) {
    if (shown++ < kTasksShown)
      print_line(fmt::format("  {} ({}): {}", task->id, agents::state_text(*task), task->title));
  }
  if (tasks.size() > kTasksShown)
    print_line(fmt::format("  and {} more; see `kslate task ls`", tasks.size() - kTasksShown), Colour::kFaint);
  if (!refusals.empty()) print_line("Refused edits:", Colour::kBold);
  for (const auto& [at, agent, reason] : refusals)
    print_line(fmt::format("  {}  {}: {}", local_time(at), agent, reason));
}

void add_project_commands(Commands& commands) {
  const auto add = [&](std::string_view name, std::string_view summary, Arguments arguments,
                       std::function<void(const Input&)> run) {
    commands.push_back({"Coding agents", name, summary, std::move(arguments), std::move(run)});
  };
  const Argument hosts{.name = "--host",
                       .help = "May be repeated (default: those on the PATH or used in the repository)",
                       .kind = Argument::kMany,
                       .choices = agents::host_names(),
                       .splits_at_commas = true};
  add("setup", "Wire this git repository's coding agents to kslate",
      {hosts,
       {.name = "--remove",
        .help = "Undo the wiring; the store is kept",
        .kind = Argument::kFlag,
        .excludes = {"--server", "--local"}},
       {"--server", "Use this shared gateway, with the token in KSLATE_APIKEY", Argument::kOptional, "URL"},
       needing("--server", file_argument("--token-file", "Holds your token")),
       needing("--server", file_argument("--ca", "The authority of the gateway's certificate")),
       excluding("--server", {"--local", "Go back to the clone's own store", Argument::kFlag})},
      setup);
  add("doctor", "Say what is wired, what is not, and what to do", {kJson}, doctor);
  add("tell", "Send a message to an agent",
      {{"TO", "An agent's name, the id of the task that it holds, or all"}, kText, kTextFile, kJson}, tell);
  add("studio", "Serve Studio for this repository, and print its link", {}, studio);
}

void add_guard_commands(Commands& commands) {
  commands.push_back(
      {"Operate",
       "hook",
       "Answer one hook event on standard input; the hosts run this",
       {{.name = "HOST", .help = "The coding agent", .choices = agents::host_names()}},
       [](const Input& input) { print_json_text(compact(agents::run_hook(agents::host_named(input.text("HOST"))))); }});
  commands.push_back({"Operate",
                      "guard",
                      "Run a repository's guard; the hooks start it",
                      {{"DIR", "The repository", Argument::kOptional}},
                      [](const Input& input) { agents::run_guard(agents::Project::open(input.text("DIR", "."))); }});
}

}  // namespace kslate::cli
