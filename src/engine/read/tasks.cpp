#include "engine/read/tasks.h"

#include "engine/chains/rows.h"
#include "engine/read/values.h"
#include "model/limits.h"
#include "rules/premises.h"

namespace kslate {
namespace {

/// A live record's state, the same throughout one read. It is empty if the record is missing or damaged.
const RecordState& state_of(const Reading& reading, const std::string& record) {
  static const RecordState missing;
  const auto [found, is_new] = reading.upstream.states.try_emplace(record);
  if (is_new) {
    ReadPool::count_work(1);
    found->second = reading.store.current(record);
  }
  const StatePtr& state = found->second;
  return state && !state->damaged_seq && !state->expired(reading.time.now) ? *state : missing;
}

/// The premises on needs that the task's claim or finishing release has, less those on records that are gone.
std::vector<Premise> needs_rested_on(const Reading& reading, const RecordState& state, const std::string& task) {
  const FieldState& current = state.field(task);
  if (!current.done && current.holder.empty()) return {};
  std::vector<Premise> premises = current_value(reading, state, task)->based_on;
  std::erase_if(premises, [&](const Premise& premise) {
    return !premise.is_need() || state_of(reading, premise.record).epoch != premise.epoch;
  });
  return premises;
}

/// Searches upstream, depth first and without recursion. Nothing if it meets too many tasks that have no verdict yet.
std::optional<bool> leads_to_reopened(const Reading& reading, const Premise& start) {
  auto& verdicts = reading.upstream.verdicts;
  struct Visit {
    std::pair<std::string, std::string> task;
    std::vector<Premise> left;
  };
  std::vector<Visit> path{{{}, {start}}};
  for (size_t visits = 0; !path.empty();) {
    if (path.back().left.empty()) {
      if (path.size() > 1) verdicts[path.back().task] = false;
      path.pop_back();
      continue;
    }
    const Premise premise = std::move(path.back().left.back());
    path.back().left.pop_back();
    const RecordState& need = state_of(reading, premise.record);
    const auto known = verdicts.find({premise.record, premise.field});
    if (moved_premise(premise, need, "") || (known != verdicts.end() && known->second)) {
      for (size_t index = 1; index < path.size(); ++index) verdicts[path[index].task] = true;
      return true;
    }
    if (known != verdicts.end()) continue;
    if (++visits > limits::kUpstreamTasks) return std::nullopt;
    path.push_back({{premise.record, premise.field}, needs_rested_on(reading, need, premise.field)});
  }
  return false;
}

}  // namespace

TaskOrder order_of(const Reading& reading, const RecordState& state, const Field& task) {
  if (task.order.empty()) return {};
  return order_of(task, state,
                  [&](const std::string& field) { return current_value(reading, state, field)->shown.payload.value; });
}

Obstacles obstacles_to(const Reading& reading, const RecordState& state, const Field& task) {
  const FieldState& current = state.field(task.name);
  if (!is_available(state_of_task(task, current, reading.time.now))) return {};
  TaskOrder order = order_of(reading, state, task);
  if (reading.is_past) order.needs.clear();
  return obstacles_to(*reading.catalog, reading.who, task, current, order, reading.time,
                      [&](const std::string& record) -> const RecordState& { return state_of(reading, record); });
}

TaskState state_of_task(const Reading& reading, const RecordState& state, const Field& task) {
  return state_of_task(task, state.field(task.name), reading.time.now, obstacles_to(reading, state, task));
}

Outdated outdated_needs(const Reading& reading, const RecordState& state, const Field& task) {
  Outdated outdated;
  if (task.order.needs.empty() || reading.is_past) return outdated;
  for (const Premise& premise : needs_rested_on(reading, state, task.name)) {
    const std::optional<bool> verdict = leads_to_reopened(reading, premise);
    outdated.truncated = outdated.truncated || !verdict;
    if (verdict != true) continue;
    Moved& moved = outdated.needs.emplace_back(Moved{premise.field, premise.kind, premise.version, premise.version});
    moved.record = premise.record;
    if (!reading.can_read(premise.record, premise.field)) continue;
    const FieldState& need = state_of(reading, premise.record).field(premise.field);
    moved.current_version = need.version;
    moved.author = need.author;
    moved.at = need.at;
  }
  return outdated;
}

Json::Array state_names(const Reading& reading, const RecordState& state, const Field& field, bool with_outdated) {
  if (field.mode == Mode::kTask) {
    Json::Array names{kTaskStates(state_of_task(reading, state, field))};
    if (with_outdated && !outdated_needs(reading, state, field).needs.empty()) names.emplace_back(kOutdated);
    return names;
  }
  const FieldState& grant = state.field(field.name);
  if (grant.authority.empty()) return {};
  const bool has_run_out = grant.authority == authority_states::kGranted && reading.time.now >= grant.grant_expires_at;
  return Json::Array(1, has_run_out ? Json(kExpired) : Json(grant.authority));
}

void add_task(api::FieldValue& shown, const Reading& reading, const RecordState& state, const Field& field) {
  const FieldState& task = state.field(field.name);
  Obstacles obstacles = obstacles_to(reading, state, field);
  shown.state = kTaskStates(state_of_task(field, task, reading.time.now, obstacles));
  shown.attempts = task.attempts;
  shown.holder.emplace(task.holder.empty() ? std::nullopt : std::optional(task.holder));
  shown.claim_at = task.at;
  shown.instance = task.instance;
  shown.lease_expires_at = reading.time.on_wall(task.lease_expires_at);
  shown.blocked_by = std::move(obstacles.needs);
  shown.missing = std::move(obstacles.missing);
  shown.available_at = reading.time.on_wall(obstacles.until);
  if (const auto error = task.error_seq ? load_row(reading.store, state, *task.error_seq).value() : std::nullopt)
    shown.error = spelled(*error);
  Outdated outdated = outdated_needs(reading, state, field);
  shown.outdated = std::move(outdated.needs);
  shown.truncated = outdated.truncated;
}

}  // namespace kslate
