// What the rules allow on the class `jobs`, said again without any of the engine's code. Times are the store's steady
// time, as the simulator works it out from the true time.
#pragma once

#include <map>

#include "orders.h"

namespace kslate::simulator {

struct Job {
  int64_t version_of(const std::string& field) const { return versions.contains(field) ? versions.at(field) : 0; }

  std::map<std::string, int64_t> versions;
  /// By version.
  std::map<int64_t, Json> plans;
  std::string created_at;
  std::optional<int64_t> rank;
  /// The job that must be done first; empty if there is none.
  std::string need;
  /// The true times of the last write that could move it in the queue, and of the last to its rank.
  Duration moved_at{};
  Duration ranked_at{};

  std::string holder;
  std::string instance;
  std::optional<Timestamp> lease_ends;
  std::optional<Timestamp> backoff_ends;
  int64_t attempts = 0;
  bool is_done = false;
  /// The need, and its version, when the task was claimed.
  Seen need_at_claim;

  enum { kNone, kGranted, kSpent, kRevoked } permit = kNone;
  Step grant;
  Timestamp grant_ends;
};

/// A row that the store has committed, and the step that asked for it.
struct Deed {
  const Order& order;
  const Step& step;
  const Json& row;
  Timestamp time;
};

class Model {
 public:
  /// Fails unless the row's outcome is one that the rules allow, and then takes its effect on.
  void judge(const Deed& deed);
  /// Takes on a row by which a restore ends a claim or a grant.
  void end_for_restore(const Json& row);
  /// Fails if a claim or a grant is left.
  void require_all_ended() const;
  /// Fails if a job that comes before `taken` has been available all along since a request arrived. With no `taken`,
  /// that is any job.
  void require_none_passed_over(const std::string& taken, Duration arrived, Timestamp arrival_time) const;

  const Job& job(const std::string& record) const;

  Policy policy;

 private:
  /// Close to a deadline, the store may see it either way.
  enum class Truth { kNo, kPerhaps, kYes };
  /// By the code of a refusal, whether there is cause for it.
  using Causes = std::map<std::string, Truth>;

  static Truth truth_of(bool fact) { return fact ? Truth::kYes : Truth::kNo; }
  static Truth is_before(Timestamp time, std::optional<Timestamp> deadline);
  bool holds(const Seen& premise, const std::string& identity) const;
  bool is_need_met(const Job& task) const { return task.need.empty() || job(task.need).is_done; }
  void add_task_causes(const Deed& deed, const Job& task, Causes& causes) const;
  void add_permit_causes(const Deed& deed, const Job& target, Causes& causes) const;
  Causes causes_against(const Deed& deed) const;
  void apply(const Deed& deed, Job& target);
  void apply_to_task(const Deed& deed, Job& task);

  std::map<std::string, Job> jobs_;
};

}  // namespace kslate::simulator
