// `kslate task`: the person's way to the repository's task list.

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "agents/project/project.h"
#include "agents/project/records.h"
#include "agents/tasks/import.h"
#include "agents/tasks/plan.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/calls.h"
#include "terminal/input.h"
#include "terminal/layout.h"

namespace kslate::cli {
namespace {

namespace fs = std::filesystem;
using agents::Task;
using agents::TaskText;
using agents::Which;

constexpr size_t kShownPartBytes = 1 << 20;
constexpr size_t kImportBytes = 256 << 20;

/// The text with what the flags change in it.
TaskText as_given(TaskText text, const Input& input) {
  text.details = input.text("--details", text.details);
  if (input.has("--file")) text.details = absl::StrReplaceAll(read_text(input.text("--file")), {{"\r\n", "\n"}});
  if (input.has("--needs")) text.needs.clear();
  for (const std::string& given :
       std::vector<std::string>(absl::StrSplit(absl::StrJoin(input.all("--needs"), ","), ','))) {
    const std::string need(absl::StripAsciiWhitespace(given));
    if (!need.empty() && std::ranges::count(text.needs, need) == 0) text.needs.push_back(need);
  }
  if (input.has("--priority")) text.priority = input.count("--priority").value();
  return text;
}

void report(Client& client, const Input& input, std::string_view id, std::string_view what) {
  const Task task = agents::read_task(client, id);
  if (input.wants_json()) return print_json(to_json(task));
  const std::string state = what == "Cancelled" ? "" : "; it is " + agents::state_text(task);
  print_line(fmt::format("{} {}{}.", what, task.id, state), Colour::kGreen);
}

void add(const Input& input) {
  const auto client = connect_to_project(input);
  std::vector<TaskText> tasks{as_given({input.text("--id"), input.text("TITLE")}, input)};
  agents::make_ids(*client, tasks);
  const bool is_new = agents::add_tasks(*client, tasks) > 0;
  report(*client, input, tasks[0].id, is_new ? "Added" : "Added nothing, since the same task is there as");
}

void list(const Input& input) {
  const Which which = input.has("--all") ? Which::kAll : Which::kOpen;
  const std::vector<Task> tasks =
      agents::list_tasks(*connect_to_project(input), input.has("--ready") ? Which::kReady : which,
                         input.wants_json() ? "title,details,after,rank,work,result" : agents::kListedFields);
  if (input.wants_json()) return print_json(Json::object({{"tasks", to_json(tasks)}}));
  Json::Array rows;
  for (const Task& task : tasks) rows.push_back(to_json(task).set("state", agents::state_text(task)));
  for (const std::string& line : table(rows, {"id", "priority", "state", "title"})) print_line(line);
}

void show(const Input& input) {
  const auto client = connect_to_project(input);
  const Task task = agents::read_task(*client, input.text("ID"));
  if (input.wants_json()) {
    Json::Array notes;
    for (const Json& note : agents::field_in(task.record, "notes").at("entries").as_array()) {
      if (note.find("value") != nullptr)
        notes.push_back(Json::object({{"author", agents::name_of(note.text("author"))}, {"text", note.at("value")}}));
    }
    return print_json(to_json(task).add("notes", notes).add("checkpoint", agents::checkpoint_of(*client, task)));
  }
  const std::string text =
      fmt::format("{}\nIt is {}, with priority {}.", agents::describe_task(*client, task, kShownPartBytes),
                  agents::state_text(task), compact(task.priority));
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(text, '\n'))) print_line(line);
}

void edit(const Input& input) {
  if (std::ranges::none_of(std::array{"--title", "--details", "--file", "--needs", "--priority"},
                           [&](const char* flag) { return input.has(flag); })) {
    throw UsageError("say what to change: --title, --details, --file, --needs or --priority");
  }
  const auto client = connect_to_project(input);
  const Task task = agents::read_task(*client, input.text("ID"));
  TaskText wanted = as_given(static_cast<const TaskText&>(task), input);
  wanted.title = input.text("--title", wanted.title);
  agents::edit_task(*client, task, wanted);
  report(*client, input, task.id, "Edited");
}

Json reason_in(const Input& input, std::string_view command) {
  return Json::object({{"evidence", input.text("--reason", fmt::format("kslate task {}", command))}});
}

void control(const Input& input, Op operation, std::string_view command, std::string_view done) {
  const auto client = connect_to_project(input);
  const Task task = agents::read_task(*client, input.text("ID"));
  client->ask(agents::call_with(operation, agents::task_record(task.id), "work",
                                reason_in(input, command).add("expected_version", task.version_of("work"))));
  report(*client, input, task.id, done);
}

void remove(const Input& input) {
  const auto client = connect_to_project(input);
  const Task task = agents::read_task(*client, input.text("ID"));
  std::vector<std::string> waiting;
  for (const Task& other : agents::list_tasks(*client, Which::kOpen)) {
    if (std::ranges::count(other.needs, task.id) > 0) waiting.push_back(other.id);
  }
  if (!waiting.empty()) {
    throw Refusal(Code::kBlocked,
                  fmt::format("{} is needed by {}; change that first, with `kslate task edit ID --needs`",
                              in_quotes(task.id), some_of({waiting.begin(), waiting.end()})));
  }
  client->ask(agents::call_with(op<api::Delete>(), agents::task_record(task.id), "", reason_in(input, "rm")));
  if (input.wants_json()) return print_json(Json::object({{"id", task.id}, {"state", "deleted"}}));
  print_line(fmt::format("Deleted {}.", task.id), Colour::kGreen);
}

std::string file_to_import(const Input& input) {
  if (input.has("FILE")) return input_path(input.text("FILE"));
  std::vector<std::string> found;
  for (const char* usual : {".beads/issues.jsonl", ".taskmaster/tasks/tasks.json"}) {
    if (const fs::path file = agents::Project::open().tree.top / usual; fs::exists(file)) found.push_back(file);
  }
  if (found.size() != 1) throw UsageError("name the file: beads' issues.jsonl, or Taskmaster's tasks.json");
  return found[0];
}

void import_file(const Input& input) {
  const auto client = connect_to_project(input);
  agents::ForeignTasks read = agents::parse_foreign_tasks(read_file(file_to_import(input), kImportBytes));
  const std::string source = read.source;
  const agents::Imported imported = agents::import_tasks(*client, std::move(read));
  if (input.wants_json()) return print_json(to_json(imported));
  for (const std::string& remark : imported.remarks) print_line(remark);
  print_line(fmt::format("From {}: {} added, {} updated, {} unchanged.", source, imported.added, imported.updated,
                         imported.unchanged),
             Colour::kGreen);
}

}  // namespace

void add_task_commands(Commands& commands) {
  const auto declare = [&](std::string_view name, std::string_view summary, const Arguments& arguments,
                           std::function<void(const Input&)> run) {
    commands.push_back({"Coding agents", name, summary, arguments + Arguments{kJson}, std::move(run), "task"});
  };
  const Argument id{"ID", "The task"};
  const Arguments text{
      {"--details", "What an agent needs to know besides the title", Argument::kOptional},
      excluding("--details", file_argument("--file", "Read the details from a file; - is standard input")),
      {.name = "--needs",
       .help = "The tasks that must be done first, separated by commas",
       .kind = Argument::kMany,
       .value_name = "IDS"},
      number_argument("--priority", "Lower goes first; a new task has 2", 0)};
  const Arguments with_reason{id, {"--reason", "Why, for the history", Argument::kOptional}};
  declare("add", "Add a task",
          Arguments{{"TITLE", "What is to be done"}, {"--id", "Made from the title if left out", Argument::kOptional}} +
              text,
          add);
  declare("ls", "List the unfinished tasks",
          {{"--ready", "Only those that an agent could take now", Argument::kFlag},
           excluding("--ready", {"--all", "The finished and cancelled ones too", Argument::kFlag})},
          list);
  declare("show", "Show a task with its notes, its checkpoint and its result", {id}, show);
  declare("edit", "Change a task; its holder is told",
          Arguments{id, {"--title", "The new title", Argument::kOptional}} + text, edit);
  declare("cancel", "Take a task off the list, and from its holder", with_reason,
          [](const Input& input) { control(input, op<api::Cancel>(), "cancel", "Cancelled"); });
  declare("retry", "Put a parked, cancelled or done task back on the list", with_reason,
          [](const Input& input) { control(input, op<api::Retry>(), "retry", "Reopened"); });
  declare("release", "Take a task from its holder, for another agent", with_reason,
          [](const Input& input) { control(input, op<api::ForceRelease>(), "release", "Released"); });
  declare("rm", "Delete a task and its text, for good", with_reason, remove);
  declare("import", "Add the tasks of beads or Taskmaster, or bring them up to date",
          {{"FILE", "issues.jsonl or tasks.json (default: the one in the repository)", Argument::kOptional}},
          import_file);
}

}  // namespace kslate::cli
