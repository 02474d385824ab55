#include "engine/read/board.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/chains/queue_index.h"
#include "engine/read/records.h"
#include "engine/read/tasks.h"
#include "engine/read/values.h"

namespace kslate {
namespace {

constexpr int64_t kShownPerState = 20;
/// How many tasks are looked at in each part of the index, unless more are to be shown.
constexpr int64_t kExaminedPerPart = 250;
/// The same, for the tasks that have a holder, and again for the shelved ones. The index does not tell their states.
constexpr int64_t kExaminedOfUnknownState = 5000;
constexpr size_t kMostNeeded = 200;

/// The parts of a task's queue, with the state that a task there has unless something has changed around it.
constexpr std::array<std::pair<char, TaskState>, 5> kQueueParts{{{indexing::kReady, TaskState::kFree},
                                                                 {indexing::kWaiting, TaskState::kBlocked},
                                                                 {indexing::kPaused, TaskState::kDelayed},
                                                                 {indexing::kScheduled, TaskState::kDelayed},
                                                                 {*indexing::kShelved, TaskState::kParked}}};

class Tally {
 public:
  Tally(Reading& reading, const Field& task, const api::GetBoard& request)
      : reading_(reading),
        task_(task),
        states_(request.states),
        holder_(request.holder),
        fields_(fields_to_show(reading, request.fields)),
        shown_per_state_(std::min(request.limit.value_or(kShownPerState), limits::kPageRows)) {
    if (std::ranges::count(fields_, &task) == 0) fields_.push_back(&task);
  }

  api::Board draw() && {
    const std::string& class_name = reading_.definition->name;
    const std::string queue = indexing::queue_of(task_.name);
    auto counts = reading_.store.count_by_initial(class_name, {task_.name, queue});
    std::map<char, int64_t>& all = counts[task_.name];
    int64_t cancelled = all[*indexing::kOpen];
    for (const auto& [initial, count] : counts[queue]) cancelled -= count;
    examine_queue(counts[queue]);

    const std::vector<std::string> done = subjects_of({.class_name = class_name,
                                                       .list = task_.name,
                                                       .key = indexing::kDone,
                                                       .after = {0, Timestamp::max()},
                                                       .descending = true,
                                                       .limit = std::max(shown_per_state_, kExaminedPerPart)});
    examine(done);
    unexamined_[TaskState::kDone] = all[*indexing::kDone] - std::ssize(done);
    add_count(kTaskStates(TaskState::kCancelled), cancelled);
    for (const auto& [state, count] : unexamined_) {
      add_count(kTaskStates(state), count);
      board_.approximate = board_.approximate || (count > 0 && state != TaskState::kDone);
    }
    add_needed();
    return std::move(board_);
  }

 private:
  void examine_queue(std::map<char, int64_t>& sizes) {
    const std::string& class_name = reading_.definition->name;
    const std::string queue = indexing::queue_of(task_.name);
    std::set<std::string> held;
    for (auto& due : reading_.store.due_between(class_name, queue, {}, Timestamp::max(), kExaminedOfUnknownState))
      held.insert(std::move(due.first));
    examine({held.begin(), held.end()});
    for (const auto& [initial, usual] : kQueueParts) {
      const int64_t wanted = initial == *indexing::kShelved ? kExaminedOfUnknownState : kExaminedPerPart;
      const int64_t limit = std::max(wanted, shown_per_state_) + std::ssize(held);
      const std::vector<std::string> first = subjects_of({.class_name = class_name,
                                                          .list = queue,
                                                          .key = {initial},
                                                          .last_key = std::string{initial, indexing::kTop},
                                                          .limit = limit});
      examine(first);
      for (const std::string& record : first) held.erase(record);
      const bool is_incomplete = usual == TaskState::kParked && !task_.max_attempts;
      if (std::ssize(first) == limit)
        unexamined_[is_incomplete ? TaskState::kIncomplete : usual] += sizes[initial] - limit;
    }
    // The others that have a holder were examined too, and stand somewhere among the rest: most often with the ready.
    int64_t twice = std::ssize(held);
    for (const TaskState state :
         {TaskState::kFree, TaskState::kDelayed, TaskState::kBlocked, TaskState::kParked, TaskState::kIncomplete}) {
      const int64_t taken = std::min(twice, unexamined_[state]);
      unexamined_[state] -= taken;
      twice -= taken;
    }
  }

  std::vector<std::string> subjects_of(const IndexQuery& query) const {
    std::vector<std::string> subjects;
    for (IndexHit& hit : reading_.store.find(query)) subjects.push_back(std::move(hit.subject));
    return subjects;
  }

  void add_count(std::string_view state, int64_t count) {
    if (count <= 0) return;
    board_.states[std::string(state)] += count;
    board_.total += state == kOutdated ? 0 : count;
  }

  /// Counts those of the records that have not been counted yet.
  void examine(std::vector<std::string> records) {
    std::erase_if(records, [&](const std::string& record) { return !examined_.insert(record).second; });
    std::set<const Field*> deciding{&task_};
    for (const Field& field : reading_.definition->fields) {
      if (task_.order.includes(field.name)) deciding.insert(&field);
    }
    for (std::span<const std::string> rest = records; !rest.empty();) {
      ReadPool::give_way();
      const std::vector<StatePtr> states = reading_.store.current_of_first(rest);
      if (states.size() > 1) preload_values(reading_, states, deciding);
      for (const StatePtr& state : states) unless_damaged([&] { add(state); });
      rest = rest.subspan(states.size());
    }
  }

  void add(const StatePtr& state) {
    ReadPool::count_work(1);
    if (!state || state->damaged_seq || state->expired(reading_.time.now)) return;
    bool is_shown = false;
    for (const Json& name : state_names(reading_, *state, task_, true)) {
      add_count(name.as_string(), 1);
      const bool is_wanted = (states_.empty() || std::ranges::count(states_, name.as_string()) > 0) &&
                             (holder_.empty() || state->field(task_.name).holder == holder_);
      if (is_wanted && ++wanted_[name.as_string()] <= shown_per_state_) is_shown = true;
    }
    if (!is_shown || !show(*state, board_.tasks)) return;
    const std::string& needs = task_.order.needs;
    if (needs.empty() || !reading_.access.can_read(needs)) return;
    for (std::string& need : order_of(reading_, *state, task_).needs) needs_.insert(std::move(need));
  }

  bool show(const RecordState& state, std::vector<api::Record>& list) {
    if (bytes_ > reading_.page_bytes) return false;
    bytes_ += compact(to_json(list.emplace_back(show_record(reading_, state, fields_, 0)))).size();
    return true;
  }

  void add_needed() {
    reading_.premised.clear();
    for (const api::Record& shown : board_.tasks) needs_.erase(shown.record);
    for (const std::string& need : needs_) {
      if (class_of(need) != reading_.definition->name || board_.needed.size() == kMostNeeded) continue;
      unless_damaged([&] {
        if (const StatePtr state = reading_.live_chain_of(need); state && state->exists()) show(*state, board_.needed);
      });
    }
  }

  Reading& reading_;
  const Field& task_;
  const std::vector<std::string>& states_;
  const std::string& holder_;
  std::vector<const Field*> fields_;
  int64_t shown_per_state_;
  std::set<std::string> examined_;
  /// By state.
  std::map<std::string, int64_t> wanted_;
  std::map<TaskState, int64_t> unexamined_;
  std::set<std::string> needs_;
  size_t bytes_ = 0;
  api::Board board_;
};

}  // namespace

api::Board read_board(Reading& reading, const api::GetBoard& request) {
  const Field& task = reading.readable_field(reading.target.field);
  if (task.mode != Mode::kTask) throw malformed(fmt::format("a board is of a task field, and {} is none", task.name));
  for (const std::string& state : request.states) {
    if (kTaskStates.parse(state) || state == kOutdated) continue;
    throw malformed(fmt::format("{} is no state; the states are: {}, {}", in_quotes(state),
                                fmt::join(kTaskStates.names, ", "), kOutdated));
  }
  if (reading.store.indexed_revision(reading.definition->name) < task.indexed_since)
    throw Refusal(Code::kUnavailable, "the worker is still indexing the class; retry shortly");
  reading.note_nothing();
  return Tally(reading, task, request).draw();
}

}  // namespace kslate
