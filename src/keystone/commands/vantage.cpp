#include <fmt/format.h>

#include <future>

#include <set>
#include "keystone/change.h"

#include "keystone/commands/commands.h"
#include "keystone/git.h"
#include "keystone/packs.h"
#include "keystone/spending.h"
#include "keystone/steps.h"

namespace kslate::keystone {
namespace {

using terminal::shell_word;

constexpr std::string_view kInFlight = "in_flight";
constexpr std::string_view kForPerson = "waiting_for_a_person";
constexpr std::string_view kNext = "next";

/// By directive: where its branch is, or why the remote did not say.
using Heads = std::map<std::string, std::shared_future<std::string>>;

/// With no lock held, since a remote can be slow and a mere look must not keep writers waiting.
Heads ask_remotes(const Workspace& workspace) {
  std::vector<Change> changes;
  try {
    Session session(workspace, "vantage", {}, kPath);
    for (const Record& directive : session.list("directives", Json::object({{"state", "open"}})))
      changes.emplace_back(session, directive);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the picture labels what is missing.
  }
  Heads heads;
  for (const Change& change : changes) {
    if (change.runs.empty()) continue;
    std::packaged_task<std::string()> ask([&] { return change.branch_head(workspace); });
    heads[change.directive.id()] = ask.get_future();
    ask();
  }
  return heads;
}

/// Reads the owners, and writes to none.
class Picture {
 public:
  Picture(Session& session, Heads heads) : session_(session), heads_(std::move(heads)) {}

  Json draw() {
    for (const Owner& owner : owners()) {
      look_at(owner.name, [&] {
        session_.ask({.op = op<api::GetClass>(), .class_name = std::string(owner.classes.front().name)});
      });
    }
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

  void ask_approval(const Record& directive, std::string_view what, std::string_view verb, const Basis& basis) {
    add(kForPerson, directive, what, fmt::format("{} {} --basis {}", verb, shell_word(directive.id()), basis.text()))
        .add("basis", basis.text());
  }

  void add_directive(const Record& directive) {
    taken_steps_.emplace(directive.text("assignment", "plan_run"), directive.text("assignment", "step"));
    for (const Citation& pack : directive.citations("content")) {
      look_at(pack.record, [&] {
        for (const Json& change : changed_sources(session_, session_.get("packs", id_of(pack.record)))) {
          label(pack.record, "stale", fmt::format("{}: {}", change.text("source"), change.text("state")));
        }
      });
    }
    if (!is_approved(directive)) {
      if (directive.has("approval")) label(directive.name(), "stale", "it was edited after its approval");
      return ask_approval(directive, "approve the instructions", "dispatch approve",
                          basis_of_directive(session_, directive));
    }
    const Change change(session_, directive);
    const std::string id = shell_word(directive.id());
    if (change.outcome() == "merged") {
      add(kNext, directive, "it is merged; close it", "dispatch close " + id);
    } else if (change.is_committed()) {
      add(session_.workspace().is_occupied(change.merge.name()) ? kInFlight : kNext, directive,
          "its permit is spent; finish the merge", "ledger merge " + id);
    } else if (const Record* run = finished_run(change)) {
      add_work(change, *run);
    }
  }

  /// The newest run of the text as it stands, if that succeeded. Otherwise it adds what there is to say.
  const Record* finished_run(const Change& change) {
    const Record* run = nullptr;
    for (const Record& candidate : change.runs) {
      if (candidate.text("start", "directive_digest") == content_digest(change.directive)) run = &candidate;
    }
    const std::string state = run == nullptr ? "" : state_of_run(session_.workspace(), *run);
    const auto start = [&](const std::string& id) {
      return fmt::format("run start {} --directive {} -- COMMAND", id, shell_word(change.directive.id()));
    };
    if (state == "finished" && member(run->value("result"), "exit_status") == Json(0)) return run;
    if (state == "running") {
      add(kInFlight, *run, "an agent is working on " + change.directive.id());
    } else if (state == "died") {
      add(kNext, *run, "it died; run it again", start(shell_word(run->id())));
    } else if (state == "finished") {
      add(kForPerson, *run,
          fmt::format("it ended with exit status {}", compact(member(run->value("result"), "exit_status"))),
          start("NEW_ID"));
    } else if (change.where("step").empty() ||
               step_of(session_, session_.get("plan-runs", change.where("plan_run")), change.where("step"))
                   .at("waits_for")
                   .as_array()
                   .empty()) {
      add(kNext, change.directive, "run an agent on it", start("NEW_ID"));
    }
    return nullptr;
  }

  void add_work(const Change& change, const Record& run) {
    const auto asked = heads_.find(change.directive.id());
    const std::string head = asked == heads_.end() ? change.branch_head(session_.workspace()) : asked->second.get();
    if (head.empty())
      return label(change.where("branch"), "missing",
                   fmt::format("{} has no such branch; push it", change.where("remote")));
    const Record* review = change.review_of(head);
    if (review == nullptr || review->text("subject", "directive_digest") != content_digest(change.directive)) {
      for (const Record& other : change.reviews) {
        if (other.text("subject", "commit") != head) {
          label(other.name(), "stale",
                fmt::format("{} has moved on to {}", change.where("branch"), short_commit(head)));
        } else if (session_.workspace().is_occupied(other.name())) {
          add(kInFlight, other, "its checks are running");
          return;
        }
      }
      add(kNext, change.directive, "review " + short_commit(head),
          fmt::format("assurance review NEW_ID --run {} --check COMMAND", shell_word(run.id())));
      return;
    }
    const Basis basis = change.basis(head);
    const bool granted = change.permit_state() == "granted";
    if (const auto obstacles = change.obstacles(session_, head); !obstacles.empty()) {
      add(kForPerson, change.directive, fmt::format("it may not land: {}", fmt::join(obstacles, "; ")));
    } else if (change.has_good_permit(head)) {
      add(kNext, change.directive, "merge " + short_commit(head), "ledger merge " + shell_word(change.directive.id()));
    } else {
      if (granted) label(change.permit.name(), "stale", "what its grantor saw has changed");
      ask_approval(change.directive,
                   fmt::format("allow the merge of {} into {}", short_commit(head), change.where("target")),
                   "identity grant", basis);
    }
  }

  bool is_open(const std::string& goal) { return session_.get("goals", goal).text("state") == "open"; }

  void add_plan_run(const Record& run) {
    if (!is_open(run.text("start", "goal"))) return;
    for (const Json& step : progress_of(session_, run)) {
      const std::string name(step.text("name"));
      const std::string place = fmt::format("{} {}", shell_word(run.id()), name);
      if (step.text("state") == "ready" && !taken_steps_.contains({run.id(), name}))
        add(kNext, run, fmt::format("the step {} is ready", name));
      if (step.text("state") != "held") continue;
      for (const Json& gate : step.at("waits_for").as_array()) {
        gate == Json("signoff")
            ? add(kForPerson, run, "sign off the step " + name, "planner signoff " + place)
            : add(kNext, run, "save the checkpoint of " + name, fmt::format("planner checkpoint {} TEXT", place));
      }
    }
  }

  void add_budget(const Record& budget) {
    const auto reached = is_open(budget.id()) ? limits_reached(budget.value("plan"), used_by(session_, budget.id()))
                                              : std::vector<std::string>();
    if (!reached.empty()) add(kForPerson, budget, fmt::format("it is used up: {}", fmt::join(reached, "; ")));
  }

  void add_question(const Record& question) {
    const Json& work = question.field("work");
    if (work.text("state") == "held")
      add(kInFlight, question, fmt::format("{} is researching it", work.text("instance")));
    if (work.text("state") == "free" || work.text("state") == "lapsed") {
      add(kNext, question, work.text("state") == "free" ? "it is queued" : "it was abandoned",
          fmt::format("scout claim {} --as NAME", shell_word(question.id())));
    }
  }

  Session& session_;
  Heads heads_;
  std::map<std::string_view, Json::Array> items_;
  Json::Array sources_;
  /// The plan runs and steps that have an open directive.
  std::set<std::pair<std::string, std::string>> taken_steps_;
};

Outcome status(const Input& /*input*/) {
  const Workspace workspace = Workspace::open();
  Heads heads = ask_remotes(workspace);
  Session session(workspace, "vantage", {}, owner_names());
  Outcome outcome{Picture(session, std::move(heads)).draw()};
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
