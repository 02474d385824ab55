#include "engine/wait/queue_review.h"

#include "engine/chains/queue_index.h"
#include "engine/read/tasks.h"
#include "engine/write/chore.h"

namespace kslate {
namespace {

constexpr int64_t kTasksPerBatch = 256;

/// Adds the tasks whose time has come, by the clock that shows `now`.
void add_due(const Reading& reading, const Field& task, char kind, Timestamp now, std::set<std::string>& records,
             Promotion& promotion) {
  IndexQuery query{.class_name = reading.definition->name,
                   .list = indexing::queue_of(task.name),
                   .key = {kind},
                   .last_key = std::string{kind, indexing::kTop}};
  const std::vector<IndexHit> first = reading.store.find(query);
  if (first.empty()) return;
  if (const Duration left = indexing::time_of_key(first.front().key) - now; left > Duration::zero()) {
    promotion.until_next = std::min(promotion.until_next.value_or(left), left);
    return;
  }
  query.last_key = indexing::key_of_time(kind, now);
  query.limit = kTasksPerBatch;
  for (IndexHit& hit : reading.store.find(query)) records.insert(std::move(hit.subject));
}

/// Adds the needs that have left a notice, and the tasks that wait for them.
void add_noticed(const Reading& reading, const Field& task, std::set<std::string>& records) {
  const std::string& class_name = reading.definition->name;
  for (const IndexHit& notice : reading.store.find(
           {.class_name = class_name, .list = indexing::notices_of(class_name, task.name), .limit = kTasksPerBatch})) {
    if (std::ssize(records) > kTasksPerBatch) return;
    records.insert(notice.subject);
    for (IndexHit& hit : reading.store.find({.class_name = class_name,
                                             .list = indexing::queue_of(task.name),
                                             .key = indexing::kWaiting + notice.subject,
                                             .limit = kTasksPerBatch})) {
      records.insert(std::move(hit.subject));
    }
  }
}

/// One need of the record's task that is not done; empty if there is none, or the record is damaged.
std::string unmet_need(const Reading& reading, const Field& task, const std::string& record) try {
  const StatePtr state = class_of(record) == reading.definition->name ? reading.live_chain_of(record) : nullptr;
  const Obstacles obstacles = state ? obstacles_to(reading, *state, task) : Obstacles();
  return obstacles.needs.empty() ? "" : obstacles.needs.back().record;
} catch (const Refusal& refusal) {
  if (refusal.code != Code::kChainBroken && refusal.code != Code::kNotFound) throw;
  return "";
}

}  // namespace

Promotion promote_tasks(Services& services, const Reading& reading, const Field& task) {
  Promotion promotion;
  for (std::set<std::string> last;;) {
    std::set<std::string> records;
    promotion.until_next.reset();
    add_due(reading, task, indexing::kPaused, reading.time.now, records, promotion);
    if (!task.order.not_before.empty())
      add_due(reading, task, indexing::kScheduled, reading.time.wall(), records, promotion);
    if (!task.order.needs.empty()) add_noticed(reading, task, records);
    // A damaged record's index entries cannot be moved.
    if (records.empty() || records == last) return promotion;
    review_tasks(services, reading, task, records);
    promotion.moved_any = true;
    last = std::move(records);
    ReadPool::count_work(last.size());
    ReadPool::give_way();
  }
}

void review_tasks(Services& services, const Reading& reading, const Field& task, const std::set<std::string>& records) {
  // While the engine stops, this may be the writer's own thread.
  if (services.wakeups.closed()) return;
  Wanted wanted{.records = records};
  for (const std::string& record : task.order.needs.empty() ? std::set<std::string>() : records) {
    if (std::string need = unmet_need(reading, task, record); !need.empty()) wanted.records.insert(std::move(need));
  }
  run_chore(services.writer, wanted, [&](Batch& batch) {
    for (const std::string& record : records) batch.review(record);
  });
  // What the read knew of the needs is older than the index now is.
  reading.upstream.states.clear();
}

}  // namespace kslate
