#include "keystone/actions/working.h"

#include <fmt/format.h>

#include <future>
#include <set>

#include "keystone/actions/step.h"
#include "keystone/running/job.h"
#include "keystone/settings.h"

namespace kslate::keystone {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr Duration kPause = 20ms;
/// How often the stores are read for what other processes have done, and how often a watch asks the remote.
constexpr Duration kStorePoll = 1s;
constexpr Duration kRemotePoll = 60s;
/// A move that has led back to itself this often leads nowhere.
constexpr int kMostRepeats = 5;

/// It differs whenever the records call for another move.
std::string fingerprint_of(const Change& change) {
  std::string text = fmt::format("{} {} {} {}", change.basis("").text(), change.reviews.size(), change.outcome(),
                                 change.step ? change.step->state : "");
  for (const Run& run : change.runs) text += run.state;
  for (const Review& review : change.reviews) text += review.verdict ? 'v' : static_cast<char>(review.is_running);
  return text;
}

struct Rest {
  Progress progress;
  /// Of the change as it was left.
  std::string fingerprint;
  /// A move was refused, perhaps for what another job held.
  bool was_refused = false;
  /// A person is landing it, or has rejected it.
  bool is_decided = false;
};

/// Makes moves until none is left.
Rest drive(const Workspace& workspace, const WorkOrder& order, const std::string& id, int64_t budget_shares,
           bool insists) {
  const auto mark = workspace.try_occupy(work_mark(id));
  Rest rest{{id}};
  try {
    Move last = Move::kNothing;
    for (int repeats = 0;; insists = false) {
      const Look look = look_at(workspace, "vantage", id);
      const Stage stage = look.state.stage;
      const Settings settings = settings_of(workspace);
      const Move move = mark ? next_move(look.change, look.facts, stage, settings.retries, insists) : Move::kNothing;
      const bool is_stuck = stage > Stage::kRunning && stage < Stage::kReady && stage != Stage::kChecking;
      rest = {{id, std::string(name_of(stage)), look.state.text(), is_stuck,
               look.change.step && look.change.step->state == "held"},
              fingerprint_of(look.change),
              false,
              stage >= Stage::kMerging};
      repeats = move == std::exchange(last, move) && move != Move::kRunForChecks ? repeats + 1 : 0;
      if (move == Move::kNothing || repeats == kMostRepeats) return rest;
      make_move(workspace, settings, look, move, budget_shares,
                [&](const std::string& news) { order.report(id, news); });
    }
  } catch (const Refusal& refusal) {
    rest.progress.what = refusal.message;
  } catch (const std::runtime_error& error) {
    rest.progress.what = error.what();
  }
  const Change change = read_change(workspace, "vantage", id);
  return {{id, rest.progress.state, rest.progress.what, change.directive.is_open()}, fingerprint_of(change), true};
}

class Scheduler {
 public:
  Scheduler(Workspace workspace, const WorkOrder& order)
      : workspace_(std::move(workspace)), order_(order), insisting_(order.directives.begin(), order.directives.end()) {}

  std::vector<Progress> run() {
    for (read_changes(); start_jobs() || (order_.watches && !open_.empty()); read_changes()) {
      for (const auto until = Steady::now() + kStorePoll; !collect_jobs() && Steady::now() < until;)
        std::this_thread::sleep_for(kPause);
    }
    std::vector<Progress> left;
    left.reserve(open_.size());
    for (const Change& change : open_) left.push_back(rests_.at(change.directive.id).progress);
    return left;
  }

 private:
  void read_changes() {
    Session session(workspace_, "vantage", {}, kPath);
    open_.clear();
    for (Directive& directive : directives_in(session, "open")) {
      if (order_.directives.empty() || std::ranges::count(order_.directives, directive.id) > 0)
        open_.push_back(read_change(session, std::move(directive)));
    }
    std::erase_if(rests_, [&](const auto& entry) {
      const std::string& id = entry.first;
      if (jobs_.contains(id) ||
          std::ranges::count(open_, id, [](const Change& change) { return change.directive.id; }) > 0)
        return false;
      order_.report(id, directive_named(session, id).state == "closed" ? "landed" : "rejected");
      return true;
    });
    // A merge moves the target, and so may a push, with which a change that was ready can conflict.
    const size_t merges = session.list("merges").size();
    const auto merging = std::ranges::count_if(
        open_, [](const Change& change) { return change.is_committed() && change.outcome().empty(); });
    if (merges - merging == merges_ && !(order_.watches && Steady::now() > asked_at_ + kRemotePoll)) return;
    merges_ = merges - merging;
    asked_at_ = Steady::now();
    ++round_;
  }

  /// How many agents may soon be spending the goal's budget at once.
  int64_t shares_of(const std::string& goal) const {
    const auto may_run = [&](const Change& change) {
      const std::string& id = change.directive.id;
      const bool is_held = change.step && change.step->state != "ready";
      return change.goal.id == goal && !is_held && (jobs_.contains(id) || change.present_run() == nullptr);
    };
    return std::clamp<int64_t>(std::ranges::count_if(open_, may_run), 1, order_.jobs);
  }

  /// Whether any job is running.
  bool start_jobs() {
    for (const Change& change : open_) {
      const std::string& id = change.directive.id;
      const bool is_at_rest = rests_.contains(id) && rests_[id].fingerprint == fingerprint_of(change) &&
                              rounds_[id] == round_ && (!rests_[id].was_refused || finished_before_[id] == finished_);
      if (jobs_.contains(id) || is_at_rest || std::ssize(jobs_) == order_.jobs) continue;
      rounds_[id] = round_;
      finished_before_[id] = finished_;
      const int64_t shares = shares_of(change.goal.id);
      jobs_[id] =
          std::async(std::launch::async, drive, workspace_, std::cref(order_), id, shares, insisting_.erase(id) > 0);
    }
    return !jobs_.empty();
  }

  /// Whether any had ended.
  bool collect_jobs() {
    Texts ended;
    for (auto& [id, job] : jobs_) {
      if (job.wait_for(0s) != std::future_status::ready) continue;
      Rest rest = job.get();
      const Progress& before = rests_[id].progress;
      if (rest.progress.what != before.what && !rest.is_decided) order_.report(id, news_of(rest.progress));
      finished_ += rest.was_refused ? 0 : 1;
      rests_[id] = std::move(rest);
      ended.push_back(id);
    }
    for (const std::string& id : ended) jobs_.erase(id);
    return !ended.empty();
  }

  static std::string news_of(const Progress& progress) {
    const bool is_ready = progress.state == name_of(Stage::kReady) || progress.state == name_of(Stage::kPermitted);
    return is_ready ? "ready to land" : progress.what;
  }

  Workspace workspace_;
  const WorkOrder& order_;
  std::set<std::string> insisting_;
  std::vector<Change> open_;
  std::map<std::string, Rest> rests_;
  /// A change is looked at again in each round.
  std::map<std::string, int64_t> rounds_;
  int64_t round_ = 0;
  /// How many jobs have ended with no refusal: by now, and when each change's last job began.
  int64_t finished_ = 0;
  std::map<std::string, int64_t> finished_before_;
  size_t merges_ = 0;
  Steady::time_point asked_at_ = Steady::now();
  std::map<std::string, std::future<Rest>> jobs_;
};

}  // namespace

std::vector<Progress> work(const Workspace& workspace, const WorkOrder& order) {
  return Scheduler(workspace, order).run();
}

std::string work_mark(const std::string& directive) { return "the work on " + directive; }

Texts stop_work(const Workspace& workspace, const Change& change) {
  Texts records;
  for (const Run& run : change.runs) {
    if (run.state == "running") records.push_back(run.record.name());
  }
  for (const Review& review : change.reviews) {
    if (review.is_running) records.push_back(review.record.name());
  }
  for (const std::string& record : records) {
    // Its program may not have started yet.
    for (; workspace.is_occupied(record); std::this_thread::sleep_for(kPause)) stop_job(workspace, record);
  }
  return records;
}

}  // namespace kslate::keystone
