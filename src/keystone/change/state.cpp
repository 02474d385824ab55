#include "keystone/change/state.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"

namespace kslate::keystone {
namespace {

std::string listed(const Texts& names) { return some_of({names.begin(), names.end()}); }

Texts paths_of(const Facts& facts) {
  Texts paths(facts.files.size());
  std::ranges::transform(facts.files, paths.begin(), &ChangedFile::path);
  return paths;
}

std::optional<Obstacle> obstacle_in_course(const Change& change) {
  const Directive& directive = change.directive;
  if (!directive.is_open())
    return Obstacle{directive.state == "closed" ? Stage::kClosed : Stage::kDropped,
                    "the directive is " + directive.state};
  if (change.outcome() == "merged") return Obstacle{Stage::kMerged, "it is merged, and not yet closed"};
  if (change.is_committed()) return Obstacle{Stage::kMerging, "its permit is spent, and the merge is unfinished"};
  if (!directive.is_approved) return Obstacle{Stage::kUnapproved, "the directive, as it now reads, is not approved"};
  return std::nullopt;
}

std::optional<Obstacle> obstacle_in_runs(const Change& change) {
  if (const auto going = std::ranges::find(change.runs, "running", &Run::state); going != change.runs.end())
    return Obstacle{Stage::kRunning, fmt::format("the run {} is still going", going->id)};
  const Run* run = change.present_run();
  if (run == nullptr && change.step && change.step->state != "ready" && change.step->state != "done")
    return Obstacle{Stage::kWaiting, "its step waits for: " + listed(change.step->waits_for.value_or(Texts()))};
  if (run == nullptr)
    return Obstacle{Stage::kQueued,
                    change.runs.empty() ? "no agent has run" : "the work is on an earlier text of the directive"};
  if (run->is_redacted) {
    // A review begins only on the work of a run that succeeded.
    const auto vouches = [&](const Review& review) { return review.subject.run == run->id; };
    if (std::ranges::any_of(change.reviews, vouches)) return std::nullopt;
    return Obstacle{Stage::kFailed, fmt::format("the run {} was redacted before its work was reviewed", run->id)};
  }
  if (run->state == "died") return Obstacle{Stage::kDied, fmt::format("the run {} died", run->id)};
  if (!run->succeeded())
    return Obstacle{Stage::kFailed, fmt::format("the run {} failed: {}", run->id, run->result.ending())};
  return std::nullopt;
}

std::optional<Obstacle> obstacle_at_remote(const Change& change, const Facts& facts) {
  const Assignment& where = change.directive.where;
  if (!facts.outage.empty()) return Obstacle{Stage::kUnreachable, facts.outage};
  if (facts.base.empty())
    return Obstacle{Stage::kUnreachable, fmt::format("{} has no branch {}", where.remote, where.target)};
  if (facts.head.empty())
    return Obstacle{Stage::kUnpushed, fmt::format("{} has no branch {}", where.remote, where.branch)};
  if (facts.holds_work) return std::nullopt;
  return Obstacle{Stage::kUnpushed, fmt::format("{} on the remote does not hold the work of the run {}", where.branch,
                                                change.present_run()->id)};
}

/// A change holds its own directive's work, all of it, and no other.
void add_work_obstacles(const Change& change, const Facts& facts, State& state) {
  const std::string& id = change.directive.id;
  const auto block = [&](std::string text) { state.obstacles.push_back({Stage::kBlocked, std::move(text)}); };
  std::set<std::string> inherited;
  for (const Run& run : change.runs) inherited.insert(run.result.inherited.begin(), run.result.inherited.end());
  for (const std::string& commit : facts.commits) {
    const std::string& original = facts.originals.contains(commit) ? facts.originals.at(commit) : commit;
    const auto author = facts.authors.of_commits.find(original);
    const bool is_known = author != facts.authors.of_commits.end();
    if (is_known ? author->second == id : !inherited.contains(original)) continue;
    block(fmt::format("it holds {}, {}; start again from {}", short_commit(commit),
                      is_known ? "the work of the directive " + author->second : "which was there before its agent ran",
                      change.directive.where.target));
    break;
  }
  const Texts paths = paths_of(facts);
  for (const Run& run : change.runs) {
    for (const std::string& path : run.result.swept) {
      if (std::ranges::count(paths, path) == 0) continue;
      const auto author = facts.authors.of_files.find(run.start.folder + '/' + path);
      if (author != facts.authors.of_files.end() && author->second != id) {
        block(fmt::format("it holds {}, which the directive {} left uncommitted", path, author->second));
      } else {
        state.warnings.push_back(
            fmt::format("{} had uncommitted changes before the run {}, which committed it", path, run.id));
      }
    }
  }
  if (!facts.uncommitted.empty())
    block(fmt::format("the run {} left these uncommitted: {}; commit, ignore or remove them", change.present_run()->id,
                      listed(facts.uncommitted)));
}

void add_check_obstacles(const Change& change, const Facts& facts, State& state) {
  const auto add = [&](Stage stage, std::string text) { state.obstacles.push_back({stage, std::move(text)}); };
  const std::vector<Standing> last = standings(change.reviews, facts.candidate(), facts.required);
  const Texts due = due_checks(last, facts.required);
  state.is_checked = is_checked(last, facts.required);
  const Review* review = change.review_of(facts.head);
  const bool is_running = std::ranges::any_of(change.reviews, [&](const Review& other) {
    return other.is_running && !other.subject.is_repeat && other.subject.commit == facts.head;
  });
  if (review == nullptr || due.empty()) {
    add(is_running ? Stage::kChecking : Stage::kUnchecked,
        fmt::format("{} is at {}, which has no finished review", change.directive.where.branch,
                    short_commit(facts.head)));
  } else if (review->subject.directive_digest != change.directive.digest) {
    add(Stage::kUnchecked, fmt::format("the review {} is of work on an earlier text of the directive", review->id));
  } else if (is_running) {
    add(Stage::kChecking, "its checks are running");
  }
  for (const std::string& command : due) {
    const auto found =
        std::ranges::find(last, command, [](const Standing& standing) { return standing.check->command; });
    if (found != last.end() && !found->check->succeeded()) {
      add(found->is_of_tree ? Stage::kCheckFailed : Stage::kUnchecked,
          fmt::format("a check failed in the review {}{}, and has not passed since: {}", found->review->id,
                      found->review->subject.is_repeat ? ", on the merge with the target" : "", command));
    } else if (review != nullptr && (found == last.end() || !found->is_of_commit)) {
      add(Stage::kUnchecked, "a required check has not run on it: " + command);
    }
    if (const Texts named = files_named_by(command, paths_of(facts)); !named.empty())
      state.warnings.push_back(fmt::format("it changes what the check `{}` names: {}", command, listed(named)));
  }
}

void add_branch_obstacles(const Change& change, const Facts& facts, State& state) {
  const Assignment& where = change.directive.where;
  add_work_obstacles(change, facts, state);
  if (facts.merged.tree.empty()) {
    state.obstacles.push_back({Stage::kConflict, fmt::format("{} conflicts with {}, in: {}", short_commit(facts.head),
                                                             where.target, listed(facts.merged.conflicts))});
  } else if (facts.files.empty()) {
    state.obstacles.push_back({Stage::kEmpty, fmt::format("it would change nothing in {}", where.target)});
  } else {
    add_check_obstacles(change, facts, state);
  }
}

}  // namespace

std::string_view name_of(Stage stage) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"unapproved", "waiting",   "queued",   "running",  "died",      "failed",       "unreachable",
       "unpushed",   "empty",     "conflict", "checking", "unchecked", "check_failed", "blocked",
       "ready",      "permitted", "merging",  "merged",   "closed",    "dropped"});
  static_assert(kNames.size() == static_cast<size_t>(Stage::kDropped) + 1);
  return kNames.at(static_cast<size_t>(stage));
}

Texts State::obstacle_texts() const {
  Texts texts(obstacles.size());
  std::ranges::transform(obstacles, texts.begin(), &Obstacle::text);
  return texts;
}

std::string State::text() const {
  return may_land() ? "it may land" : fmt::to_string(fmt::join(obstacle_texts(), "; "));
}

void State::require_may_land() const {
  if (!may_land()) throw std::runtime_error("the branch may not land: " + text());
}

State state_of(const Change& change, const Facts& facts) {
  if (std::optional<Obstacle> course = obstacle_in_course(change)) return {course->stage, {*course}};
  State state;
  std::optional<Obstacle> first = obstacle_in_runs(change);
  if (!first) first = obstacle_at_remote(change, facts);
  if (first) state.obstacles.push_back(*first);
  if (!first) add_branch_obstacles(change, facts, state);
  for (const Finding& finding : change.findings()) {
    if (finding.blocks())
      state.obstacles.push_back(
          {Stage::kBlocked, fmt::format("finding {} of the review {} blocks it", finding.number, finding.review)});
  }
  const bool is_permitted = change.permit.state == "granted" && change.permit.basis == change.basis(facts.head).text();
  if (is_permitted) state.stage = Stage::kPermitted;
  if (!state.may_land()) state.stage = state.obstacles.front().stage;
  return state;
}

Move next_move(const Change& change, const Facts& facts, Stage stage, int64_t retries, bool insists) {
  // After a run that failed or was stopped, it is for a person to say whether to go on.
  const bool may_go_on = insists || (!change.runs.empty() && change.runs.back().succeeded());
  const auto is_retry = [&](const Run& run) {
    return run.start.directive_digest == change.directive.digest && run.start.cause == kForChecks &&
           run.state == "finished";
  };
  switch (stage) {
    case Stage::kQueued:
    case Stage::kDied:
      return Move::kRun;
    case Stage::kFailed:
    case Stage::kEmpty:
      return insists ? Move::kRun : Move::kNothing;
    case Stage::kUnpushed:
      return change.present_run()->start.agent.empty() ? Move::kNothing : Move::kPush;
    case Stage::kUnchecked:
      return Move::kCheck;
    case Stage::kCheckFailed:
      if (insists) return Move::kCheck;
      return may_go_on && std::ranges::count_if(change.runs, is_retry) < retries ? Move::kRunForChecks : Move::kNothing;
    case Stage::kConflict:
      return insists || (may_go_on && change.runs.back().start.base != facts.base) ? Move::kRunForConflict
                                                                                   : Move::kNothing;
    default:
      return Move::kNothing;
  }
}

}  // namespace kslate::keystone
