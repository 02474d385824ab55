#include "agents/tasks/foreign_tasks.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <set>

#include "agents/tasks/plan.h"
#include "base/text.h"
#include "model/record_class.h"

namespace kslate::agents {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_one_of(std::string_view word, Words words) { return std::ranges::count(words, word) > 0; }

const Json::Array& list_in(const Json& item, std::string_view name) {
  static const Json::Array none;
  const Json* list = item.find(name);
  return list != nullptr && list->is_array() ? list->as_array() : none;
}

std::string id_in(const Json& item) {
  const Json* id = item.find("id");
  if (id == nullptr || !(id->is_string() || id->is_number())) throw JsonError("a task has no id");
  return spelled(*id);
}

void add_section(std::string& details, std::string_view heading, std::string_view text) {
  if (is_blank(text)) return;
  if (!details.empty()) details += "\n\n";
  details += heading.empty() ? std::string(text) : fmt::format("{}:\n{}", heading, text);
}

/// What both programs have in common. `sections` pairs members with their headings in the details.
ForeignTask task_of(const Json& item, std::string id, const Named<std::string_view>& sections) {
  ForeignTask task;
  task.id = std::move(id);
  const std::string_view title = is_blank(item.text("title")) ? task.id : item.text("title");
  task.title = utf8_prefix(title, kTitleBytes);
  if (title.size() > kTitleBytes) task.details = title;
  for (const auto& [member, heading] : sections) add_section(task.details, heading, item.text(member));
  task.status_word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(std::string(item.text("status"))));
  if (is_one_of(task.status_word, {"closed", "done", "completed"})) task.status = ForeignTask::kDone;
  if (is_one_of(task.status_word, {"cancelled", "canceled", "deferred", "pinned", "review"}))
    task.status = ForeignTask::kSetAside;
  return task;
}

ForeignTask bead_of(const Json& issue) {
  ForeignTask task = task_of(
      issue, id_in(issue),
      {{"description", ""}, {"design", "Design"}, {"acceptance_criteria", "Acceptance criteria"}, {"notes", "Notes"}});
  // Older versions leave out a priority of 0.
  const Json* priority = issue.find("priority");
  const std::string spelling = priority != nullptr ? spelled(*priority) : "0";
  task.priority = parse_integer(spelling.substr(spelling.starts_with('P') ? 1 : 0)).value_or(kUsualPriority);
  task.result = issue.text("close_reason");
  std::vector<std::string> related;
  for (const Json& link : list_in(issue, "dependencies")) {
    const std::string other(link.text("depends_on_id"));
    const std::string_view type = link.text("type");
    if (is_one_of(type, {"", "blocks", "waits-for", "conditional-blocks"})) {
      task.needs.push_back(other);
    } else if (type == "parent-child" && task.parent.empty()) {
      task.parent = other;
    } else {
      related.push_back(fmt::format("{} {}", type, other));
    }
  }
  add_section(task.details, "Links", fmt::to_string(fmt::join(related, "\n")));
  add_section(task.details, "Labels", spelled(list_in(issue, "labels")));
  for (const Json& comment : list_in(issue, "comments"))
    task.notes.push_back(fmt::format("{}: {}", comment.text("author"), comment.text("text")));
  return task;
}

ForeignTasks read_beads(std::string_view text) {
  ForeignTasks read{"beads"};
  // A merge can leave an issue on two lines, of which the newer counts.
  std::map<std::string, std::pair<std::optional<Timestamp>, size_t>> places;
  int number = 0;
  for (const absl::string_view raw : absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    ++number;
    const std::string line(absl::StripAsciiWhitespace(raw));
    if (line.empty()) continue;
    try {
      if (line.starts_with("<<<<<<<")) throw JsonError("it is the mark of a merge conflict");
      const Json issue = parse_json(line);
      if (!is_one_of(issue.text("_type"), {"", "issue"})) continue;
      ForeignTask task = bead_of(issue);
      const auto updated = parse_time(issue.text("updated_at"));
      const auto [place, is_new] = places.try_emplace(task.id, updated, read.tasks.size());
      if (is_new) read.tasks.emplace_back();
      if (updated < place->second.first) continue;
      place->second.first = updated;
      read.tasks[place->second.second] = std::move(task);
    } catch (const JsonError& error) {
      throw std::runtime_error(fmt::format("line {} is not an issue of beads: {}", number, error.what()));
    }
  }
  std::erase_if(read.tasks, [](const ForeignTask& task) { return task.status_word == "tombstone"; });
  return read;
}

/// Adds a task and its subtasks. `prefix` sets the ids of a tag apart.
void add_taskmaster_task(const Json& item, const std::string& prefix, const ForeignTask* parent,
                         const Json::Array& siblings, std::vector<ForeignTask>& tasks) {
  const std::string own = id_in(item);
  const auto id_of_sibling = [&](const std::string& id) {
    return parent != nullptr && id.find('.') == std::string::npos ? parent->id + '.' + id : prefix + id;
  };
  ForeignTask task =
      task_of(item, id_of_sibling(own), {{"description", ""}, {"details", "Details"}, {"testStrategy", "How to test"}});
  static const std::map<std::string, int> priorities{{"critical", 0}, {"high", 1}, {"medium", 2}, {"low", 3}};
  if (parent != nullptr) {
    task.parent = parent->id;
    task.priority = parent->priority;
  }
  if (const auto found = priorities.find(absl::AsciiStrToLower(std::string(item.text("priority"))));
      found != priorities.end()) {
    task.priority = found->second;
  }
  for (const Json& need : list_in(item, "dependencies")) {
    const std::string id = spelled(need);
    const bool is_sibling = id != own && std::ranges::count(siblings, id, id_in) > 0;
    task.needs.push_back(is_sibling ? id_of_sibling(id) : prefix + id);
  }
  tasks.push_back(task);
  for (const Json& part : list_in(item, "subtasks"))
    add_taskmaster_task(part, prefix, &task, list_in(item, "subtasks"), tasks);
}

ForeignTasks read_taskmaster(const Json& file) {
  ForeignTasks read{"Taskmaster"};
  for (const Json& item : list_in(file, "tasks")) add_taskmaster_task(item, "", nullptr, {}, read.tasks);
  for (const auto& [tag, content] : file.as_object()) {
    const std::string prefix = tag == "master" ? "" : absl::StrReplaceAll(tag, {{"/", "-"}}) + ':';
    for (const Json& item : list_in(content, "tasks")) add_taskmaster_task(item, prefix, nullptr, {}, read.tasks);
  }
  return read;
}

bool is_taskmaster(const Json& file) {
  const auto has_tasks = [](const Json& part) { return part.find("tasks") != nullptr; };
  return file.is_object() &&
         (has_tasks(file) || std::ranges::any_of(file.as_object(), has_tasks, &Json::Member::second));
}

/// Turns parts and wholes into needs, and takes out the needs that nothing could meet.
class Linker {
 public:
  explicit Linker(ForeignTasks& read) : read_(read) {
    for (ForeignTask& task : read.tasks) by_id_.emplace(task.id, &task);
    for (ForeignTask& task : read.tasks) {
      const std::string given = task.id;
      for (int number = 2; by_id_.emplace(task.id, &task).first->second != &task; ++number)
        task.id = fmt::format("{}-{}", given, number);
      if (task.id != given)
        read.remarks.push_back(fmt::format("a second task has the id {}, and is now {}", given, task.id));
    }
  }

  void link() {
    std::vector<std::vector<std::string>> stated;
    stated.reserve(read_.tasks.size());
    for (ForeignTask& task : read_.tasks) stated.push_back(std::exchange(task.needs, {}));
    for (size_t index = 0; index < stated.size(); ++index) settle_needs(read_.tasks[index], stated[index]);
    for (ForeignTask& task : read_.tasks) inherit(task);
    for (const ForeignTask& task : read_.tasks) {
      const bool is_dropped = task.status == ForeignTask::kSetAside && task.status_word != "review";
      if (by_id_.contains(task.parent) && !is_dropped) add_need(*by_id_.at(task.parent), task.id);
    }
  }

 private:
  void settle_needs(ForeignTask& task, const std::vector<std::string>& stated) {
    for (const std::string& need : stated) {
      if (!by_id_.contains(need)) {
        read_.remarks.push_back(fmt::format("{} needs {}, which the file lacks; that need is left out", task.id, need));
      } else if (!add_need(task, need)) {
        read_.remarks.push_back(
            fmt::format("{} needs {}, which closes a circle; that need is left out", task.id, need));
      }
    }
    // With no open need, only a person knows what it waits for.
    const auto is_open = [&](const std::string& need) { return by_id_.at(need)->status != ForeignTask::kDone; };
    if (task.status_word == "blocked" && std::ranges::none_of(task.needs, is_open))
      task.status = ForeignTask::kSetAside;
  }

  void inherit(ForeignTask& task) {
    std::set<std::string> met{task.id};
    for (auto whole = by_id_.find(task.parent); whole != by_id_.end() && met.insert(whole->first).second;
         whole = by_id_.find(whole->second->parent)) {
      for (const std::string& need : whole->second->needs) {
        if (by_id_.at(need)->parent != whole->first) add_need(task, need);
      }
      // Taskmaster offers no subtask of a task that is closed.
      if (read_.source != "beads" && task.status == ForeignTask::kOpen && whole->second->status != ForeignTask::kOpen) {
        task.status = ForeignTask::kSetAside;
        task.status_word = "part of a task that is " + whole->second->status_word;
      }
    }
  }

  /// False, and the need is left out, if it would close a circle.
  bool add_need(ForeignTask& task, const std::string& need) {
    std::set<std::string_view> reached{need};
    for (std::vector<std::string_view> to_visit{need}; !to_visit.empty();) {
      const ForeignTask& next = *by_id_.find(to_visit.back())->second;
      to_visit.pop_back();
      for (const std::string& further : next.needs) {
        if (reached.insert(further).second) to_visit.emplace_back(further);
      }
    }
    if (reached.contains(task.id)) return false;
    if (std::ranges::count(task.needs, need) == 0) task.needs.push_back(need);
    return true;
  }

  ForeignTasks& read_;
  std::map<std::string, ForeignTask*, std::less<>> by_id_;
};

ForeignTasks read_either(std::string_view text) {
  // An issue of beads is an object on one line, with an id.
  const std::string trimmed(absl::StripAsciiWhitespace(absl::string_view(text.data(), text.size())));
  const std::string first(absl::StripAsciiWhitespace(trimmed.substr(0, trimmed.find('\n'))));
  if (first.empty() || first.starts_with('<') || (first.ends_with('}') && first.size() < trimmed.size()))
    return read_beads(text);
  try {
    const Json file = parse_json(trimmed);
    if (is_taskmaster(file)) return read_taskmaster(file);
    if (first.size() == trimmed.size() && file.is_object()) return read_beads(text);
    throw JsonError("it has no list of tasks");
  } catch (const JsonError& error) {
    throw std::runtime_error(
        fmt::format("this is neither beads' JSON Lines nor Taskmaster's tasks.json: {}", error.what()));
  }
}

}  // namespace

ForeignTasks parse_foreign_tasks(std::string_view text) {
  ForeignTasks read = read_either(text);
  std::set<std::string> unknown;
  for (const ForeignTask& task : read.tasks) {
    const bool is_known =
        task.status != ForeignTask::kOpen ||
        is_one_of(task.status_word, {"", "open", "pending", "in_progress", "in-progress", "blocked", "hooked"});
    if (!is_known && unknown.insert(task.status_word).second)
      read.remarks.push_back(fmt::format("the status {} is unknown, and counts as open", in_quotes(task.status_word)));
  }
  Linker(read).link();
  return read;
}

}  // namespace kslate::agents
