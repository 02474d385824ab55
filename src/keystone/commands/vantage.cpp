#include <fmt/format.h>

#include <set>

#include "keystone/commands/commands.h"
#include "keystone/owners/remarks.h"
#include "keystone/packs.h"
#include "keystone/settings.h"

namespace kslate::keystone {
namespace {

using terminal::shell_word;

constexpr std::string_view kInFlight = "in_flight";
constexpr std::string_view kForPerson = "waiting_for_a_person";
constexpr std::string_view kNext = "next";

/// By directive. One that is missing could not be read.
using Looks = std::map<std::string, Look>;

Looks readable_looks(const Workspace& workspace) {
  Looks looks;
  try {
    for (const Look& look : look_at_open_changes(workspace)) looks.emplace(look.change.directive.id, look);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the picture labels what is missing.
  }
  return looks;
}

/// Reads the owners, and writes to none.
class Picture {
 public:
  Picture(Session& session, Looks looks)
      : session_(session), looks_(std::move(looks)), settings_(settings_of(session.workspace())) {}

  Json draw() {
    for (const Owner& owner : owners()) {
      look_at(owner.name, [&] {
        session_.ask({.op = op<api::GetClass>(), .class_name = std::string(owner.classes.front().name)});
      });
    }
    each("executions", Json::object({{"state", "running"}}), &Picture::add_run);
    each("directives", Json::object({{"state", "open"}}), &Picture::add_directive);
    each("plan-runs", {}, &Picture::add_plan_run);
    each("budgets", {}, &Picture::add_budget);
    each("questions", {}, &Picture::add_question);
    return Json::object({{std::string(kInFlight), items_[kInFlight]},
                         {std::string(kForPerson), items_[kForPerson]},
                         {std::string(kNext), items_[kNext]},
                         {"sources", sources_}});
  }

 private:
  void label(std::string_view source, std::string_view state, std::string_view detail) {
    sources_.push_back(Json::object({{"source", source}, {"state", state}, {"detail", detail}}));
  }

  /// What cannot be read is labelled, and the rest of the picture is still drawn.
  void look_at(std::string_view source, const std::function<void()>& look) try {
    look();
  } catch (const std::exception& error) {
    label(source, "missing", error.what());
  }

  void each(std::string_view class_name, const Json& where, void (Picture::*add_one)(const Record&)) {
    const std::string_view owner = owner_of_class(class_name).name;
    if (std::ranges::any_of(sources_, [&](const Json& source) { return source.text("source") == owner; })) return;
    look_at(owner, [&] {
      for (const Record& record : session_.list(class_name, where))
        look_at(record.name(), [&] { (this->*add_one)(record); });
    });
  }

  Json& add(std::string_view list, const Record& record, std::string_view what, std::string_view command = {}) {
    Json& item = items_[list].emplace_back(Json::object({{"record", record.name()}, {"what", what}}));
    return command.empty() ? item : item.add("command", fmt::format("keystone {}", command));
  }

  /// With an agent in the settings, the short way's command is the one to give.
  std::string either(const std::string& short_way, const std::string& owners_way) const {
    return settings_.agent.empty() || settings_.checks.empty() ? owners_way : short_way;
  }

  void add_run(const Record& record) {
    const Run run = run_of(session_.workspace(), record);
    const Duration age = system_now() - parse_time(record.time_of("start")).value_or(system_now());
    if (run.state != "running") return;
    add(kInFlight, record,
        fmt::format("an agent is working on {}, for {} so far, under process {}", run.directive,
                    format_duration(std::chrono::floor<std::chrono::seconds>(age)), run.start.pid));
  }

  void add_directive(const Record& record) {
    const Directive directive = Directive::of(record);
    taken_steps_.emplace(directive.where.plan_run, directive.where.step);
    for (const Citation& pack : record.citations("content")) {
      look_at(pack.record, [&] {
        for (const Json& change : changed_sources(session_, session_.get("packs", id_of(pack.record))))
          label(pack.record, "stale", fmt::format("{}: {}", change.text("source"), change.text("state")));
      });
    }
    // Reading it again says why it could not be read. If that works, it is new, and is in the next picture.
    if (!looks_.contains(directive.id)) read_change(session_, directive);
    if (looks_.contains(directive.id)) add_change(looks_.at(directive.id));
  }

  void add_change(const Look& look) {
    const Change& change = look.change;
    const Record& record = change.directive.record;
    const std::string id = shell_word(change.directive.id);
    switch (look.state.stage) {
      case Stage::kUnapproved: {
        if (record.has("approval")) label(record.name(), "stale", "it was edited after its approval");
        const std::string basis = basis_of(change.goal, change.directive).text();
        add(kForPerson, record, "approve the instructions", fmt::format("dispatch approve {} --basis {}", id, basis))
            .add("basis", basis);
        break;
      }
      case Stage::kQueued:
      case Stage::kDied:
      case Stage::kFailed:
        return ask_for_run(look);
      case Stage::kUnreachable:
        return label(record.name(), "missing", look.state.text());
      case Stage::kChecking:
      case Stage::kUnchecked:
        return ask_for_review(look);
      case Stage::kUnpushed:
      case Stage::kEmpty:
      case Stage::kConflict:
      case Stage::kCheckFailed:
      case Stage::kBlocked:
        return add_obstacles(look);
      case Stage::kReady:
        if (change.permit.state == "granted")
          label(change.permit.record.name(), "stale", "what its grantor saw has changed");
        add(kForPerson, record,
            fmt::format("allow the merge of {} into {}{}", short_commit(look.facts.head), change.directive.where.target,
                        notes_on(look)),
            either("land " + id, fmt::format("identity grant {} --basis {}", id, look.basis().text())))
            .add("basis", look.basis().text());
        break;
      case Stage::kPermitted:
        add(kNext, record, "merge " + short_commit(look.facts.head), either("land " + id, "ledger merge " + id));
        break;
      case Stage::kMerging:
        add(change.merge.is_under_way ? kInFlight : kNext, record, "its permit is spent; finish the merge",
            either("land " + id, "ledger merge " + id));
        break;
      case Stage::kMerged:
        add(kNext, record, "it is merged; close it", either("land " + id, "dispatch close " + id));
        break;
      default:
        break;
    }
  }

  static std::string notes_on(const Look& look) {
    return look.state.warnings.empty() ? "" : fmt::format(" (note: {})", fmt::join(look.state.warnings, "; "));
  }

  void ask_for_run(const Look& look) {
    const Directive& directive = look.change.directive;
    const Record budget = session_.find("budgets", directive.where.goal);
    // The budget's own item says what stands in the way.
    if (budget.exists() && !Budget::of(budget).reached(spent_on(session_, budget.id()).used).empty()) return;
    const auto start = [&](const std::string& run) {
      const std::string id = shell_word(directive.id);
      return either("work " + id, fmt::format("run start {} --directive {} -- COMMAND", run, id));
    };
    if (const Run* run = look.change.present_run(); run == nullptr) {
      add(kNext, directive.record, "run an agent on it", start("NEW_ID"));
    } else if (run->state == "died") {
      add(kNext, run->record, "it died; run it again", start(shell_word(run->id)));
    } else {
      add(kForPerson, run->record, run->is_redacted ? "it was redacted" : "it failed: " + run->result.ending(),
          start("NEW_ID"));
    }
  }

  void ask_for_review(const Look& look) {
    const Change& change = look.change;
    const Facts& facts = look.facts;
    for (const Review& review : change.reviews) {
      if (review.subject.commit != facts.head)
        label(review.record.name(), "stale",
              fmt::format("{} has moved on to {}", change.directive.where.branch, short_commit(facts.head)));
      if (review.is_running) add(kInFlight, review.record, "its checks are running");
    }
    if (look.state.stage == Stage::kChecking) return;
    const Texts due = due_checks(standings(change.reviews, facts.candidate(), facts.required), facts.required);
    std::string checks = due.empty() ? " --check COMMAND" : "";
    for (size_t index = facts.required.size(); index < due.size(); ++index)
      checks += " --check " + shell_word(due[index]);
    add(kNext, change.directive.record, "review " + short_commit(facts.head),
        either("work " + shell_word(change.directive.id),
               fmt::format("assurance review NEW_ID --run {}{}", shell_word(change.present_run()->id), checks)));
  }

  void add_obstacles(const Look& look) {
    const Directive& directive = look.change.directive;
    if (next_move(look.change, look.facts, look.state.stage, settings_.retries, false) != Move::kNothing &&
        !either("work", "").empty()) {
      add(kNext, directive.record, look.state.text(), "work");
    } else if (look.facts.head.empty()) {
      label(directive.where.branch, "missing", fmt::format("{} has no such branch; push it", directive.where.remote));
    } else {
      add(kForPerson, directive.record, "it may not land: " + look.state.text());
    }
  }

  void add_plan_run(const Record& record) {
    const PlanRun run = plan_run_of(session_, record);
    if (!goal_named(session_, run.goal).is_open()) return;
    for (const Step& step : run.steps) {
      const std::string place = fmt::format("{} {}", shell_word(run.id), step.name);
      if (step.state == "ready" && !taken_steps_.contains({run.id, step.name}))
        add(kNext, record, fmt::format("the step {} is ready", step.name));
      for (const std::string& gate : step.state == "held" ? step.waits_for.value_or(Texts()) : Texts()) {
        if (gate == "signoff") add(kForPerson, record, "sign off the step " + step.name, "planner signoff " + place);
        if (gate == "checkpoint")
          add(kNext, record, "save the checkpoint of " + step.name, fmt::format("planner checkpoint {} TEXT", place));
      }
    }
  }

  void add_budget(const Record& budget) {
    if (!goal_named(session_, budget.id()).is_open()) return;
    const Texts reached = Budget::of(budget).reached(spent_on(session_, budget.id()).used);
    if (!reached.empty()) add(kForPerson, budget, fmt::format("it is used up: {}", fmt::join(reached, "; ")));
  }

  void add_question(const Record& record) {
    const Question question = Question::of(record);
    if (question.state == "claimed") add(kInFlight, record, question.researcher + " is researching it");
    if (question.state == "queued" || question.state == "abandoned")
      add(kNext, record, question.state == "queued" ? "it is queued" : "it was abandoned",
          fmt::format("scout claim {} --as NAME", shell_word(record.id())));
  }

  Session& session_;
  Looks looks_;
  Settings settings_;
  std::map<std::string_view, Json::Array> items_;
  Json::Array sources_;
  /// The plan runs and steps that have an open directive.
  std::set<std::pair<std::string, std::string>> taken_steps_;
};

Outcome status(const Input& /*input*/) {
  const Workspace workspace = Workspace::open();
  Looks looks = readable_looks(workspace);
  Session session(workspace, "vantage", {}, owner_names());
  Outcome outcome{Picture(session, std::move(looks)).draw()};
  for (const auto& [list, title] :
       {std::pair{kInFlight, "In flight"}, {kForPerson, "Waiting for a person"}, {kNext, "Next"}}) {
    const Json::Array& items = outcome.data.at(list).as_array();
    outcome.lines.push_back(fmt::format("{}:{}", title, items.empty() ? " nothing" : ""));
    for (const Json& item : items) {
      outcome.lines.push_back(fmt::format("  {}: {}", item.text("record"), item.text("what")));
      if (item.find("command") != nullptr) outcome.lines.push_back(fmt::format("      {}", item.text("command")));
    }
  }
  const Json::Array& sources = outcome.data.at("sources").as_array();
  outcome.lines.emplace_back(sources.empty() ? "Sources: all current" : "Sources:");
  for (const Json& source : sources)
    outcome.lines.push_back(
        fmt::format("  {} is {}: {}", source.text("source"), source.text("state"), source.text("detail")));
  return outcome;
}

Outcome show_change(const Input& input) {
  const Workspace workspace = Workspace::open();
  const Overview shown = overview_of(workspace, look_at(workspace, "vantage", input.text(kDirective.name)));
  Outcome outcome{to_json(shown), table(to_json(shown.stages).as_array(), {"owner", "state", "what"})};
  for (const std::string& warning : shown.warnings) outcome.lines.push_back("note: " + warning);
  if (shown.approval) outcome.lines.push_back("basis: " + shown.basis);
  return outcome;
}

}  // namespace

void add_vantage(Commands& commands) {
  commands.push_back(
      {"vantage", "status", "Show what is in flight, what waits for a person, and what comes next", {}, status});
  commands.push_back({"vantage",
                      "change",
                      "Show one change from goal to merge; --json adds its checks and its diff",
                      {kDirective},
                      show_change});
}

}  // namespace kslate::keystone
