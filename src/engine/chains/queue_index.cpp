#include "engine/chains/queue_index.h"

#include <fmt/core.h>

#include "base/text.h"
#include "rules/needs.h"
#include "rules/queue.h"

namespace kslate::indexing {
namespace {

TaskOrder order_in(const OpenChain& chain, const Field& task) {
  if (task.order.empty()) return {};
  return order_of(task, chain.state(), [&](const std::string& field) { return indexable_value(chain, field); });
}

bool is_shelved(const Field& field, const FieldState& task, const TaskOrder& order) {
  return is_out_of_attempts(field, task) || !order.missing.empty();
}

std::string queue_key(const Surroundings& around, const Field& field, const FieldState& task, const TaskOrder& order) {
  if (is_shelved(field, task, order)) return kShelved;
  if (task.lease_is_live(around.time.now)) return ready_key(order.priority);
  if (order.not_before > around.time.wall()) return key_of_time(kScheduled, *order.not_before);
  if (const auto retry = retry_time(field, task); retry > around.time.now) return key_of_time(kPaused, *retry);
  for (const std::string& need : order.needs) {
    const RecordState* state = around.locked(need);
    if (state != nullptr && !meets_need(around.catalog, *state, field.name)) return kWaiting + need;
  }
  return ready_key(order.priority);
}

bool has_order_changed(const Field& task, const OpenChain& chain) {
  return !task.order.empty() && std::ranges::any_of(chain.state().fields, [&](const auto& field) {
    return task.order.includes(field.first) && has_changed(chain, field.first);
  });
}

}  // namespace

std::string key_of_time(char kind, Timestamp time) {
  return fmt::format("{}{:019}", kind, time.time_since_epoch().count());
}

Timestamp time_of_key(const std::string& key) { return Timestamp(Duration(parse_integer(key.substr(1)).value_or(0))); }

std::string ready_key(const Json& priority) { return kReady + key_of(priority); }

void add_queue_updates(const Surroundings& around, const Field& task, const OpenChain& chain, bool all,
                       std::vector<IndexUpdate>& updates) {
  if (!all && !has_changed(chain, task.name) && !has_order_changed(task, chain)) return;
  const FieldState& now = chain.state().field(task.name);
  const bool is_queued = !now.done && !now.cancelled;
  const TaskOrder order = all || is_queued ? order_in(chain, task) : TaskOrder();
  updates.push_back({.list = queue_of(task.name),
                     .key = is_queued ? std::optional(queue_key(around, task, now, order)) : std::nullopt,
                     .rank = now.attempts,
                     .due = now.holder.empty() ? std::nullopt : retry_time(task, now),
                     .field = &task});
  for (const std::string& need : all ? order.needs : std::vector<std::string>()) {
    // Two tasks of a record can have the same need.
    if (std::ranges::count(updates, needers_of(need), &IndexUpdate::list) == 0)
      updates.push_back({.list = needers_of(need), .key = "", .field = &task});
  }
}

void add_notices(const Surroundings& around, const RecordState& state, std::vector<IndexUpdate>& updates) {
  for (const auto& [class_name, definition] : around.catalog.classes) {
    for (const Field& task : definition->fields) {
      if (task.order.needs.empty() || !meets_need(around.catalog, state, task.name)) continue;
      const std::vector<IndexHit> waiting = around.store.find({.class_name = class_name,
                                                               .list = queue_of(task.name),
                                                               .key = kWaiting + state.record,
                                                               .limit = std::ssize(around.reviewed) + 1});
      if (std::ranges::all_of(waiting, [&](const IndexHit& hit) { return around.reviewed.contains(hit.subject); }))
        continue;
      updates.push_back({.list = notices_of(class_name, task.name), .key = "", .class_name = class_name});
    }
  }
}

std::vector<std::string> possible_keys(const Field& task, const OpenChain& chain) {
  const FieldState& now = chain.state().field(task.name);
  const TaskOrder order = order_in(chain, task);
  if (is_shelved(task, now, order)) return {kShelved};
  std::vector<std::string> keys{ready_key(order.priority)};
  if (order.not_before) keys.push_back(key_of_time(kScheduled, *order.not_before));
  if (const auto retry = retry_time(task, now)) keys.push_back(key_of_time(kPaused, *retry));
  for (const std::string& need : order.needs) keys.push_back(kWaiting + need);
  return keys;
}

}  // namespace kslate::indexing
