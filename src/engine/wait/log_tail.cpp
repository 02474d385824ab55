#include "engine/wait/log_tail.h"

#include <algorithm>

#include "engine/chains/rows.h"
#include "engine/read/cursors.h"

namespace kslate {
namespace {

/// Wake-ups tell of other processes' rows only while some call waits, so a known end is not trusted for longer.
constexpr std::chrono::milliseconds kFreshness{25};

}  // namespace

int64_t LogTail::end() {
  const Lock lock(mutex_);
  refresh_end();
  return end_;
}

void LogTail::refresh_end() {
  const uint64_t ticket = wakeups_.ticket();
  if (ticket_ == ticket && std::chrono::steady_clock::now() < refreshed_at_ + kFreshness) return;
  if (const int64_t end = store_.log_end(); end != end_) {
    prefix_ = cursor_prefix(store_);
    end_ = end;
  }
  now_.reset();
  ticket_ = ticket;
  refreshed_at_ = std::chrono::steady_clock::now();
}

void LogTail::start_at(int64_t position) {
  rows_.clear();
  after_ = reached_ = position;
}

void LogTail::catch_up(const RecordClass& definition) {
  if (reached_ < 0) start_at(end_);
  if (reached_ >= end_) return;
  const LogPage page = store_.log({definition.name, reached_ + 1, end_});
  if (page.reached < end_) return start_at(end_);
  try {
    for (const auto& [position, stored] : page.rows) {
      const CheckedRow checked = check_logged(store_, stored);
      const Row& row = checked.row;
      // This row may have erased a cached payload, so the earlier rows are dropped. This page was read after the
      // erasure.
      if ((row.redacts() || row.deletes() || row.saves_checkpoint()) && after_ < reached_) {
        std::erase_if(rows_, [reached = reached_](const auto& kept) { return kept->position <= reached; });
        after_ = reached_;
      }
      rows_.push_back(
          std::make_shared<LoggedRow>(LoggedRow{position,
                                                {.record = row.record, .field = row.field, .role = row.role},
                                                compact(checked.shown()),
                                                kept_until(store_, definition, {row.record, row.epoch})}));
    }
  } catch (const Refusal&) {
    // The watchers that the fault concerns will hit it when they read from the store.
    return start_at(end_);
  }
  reached_ = end_;
  size_t bytes = 0;
  for (const auto& row : rows_) bytes += row->text.size();
  for (; std::ssize(rows_) > kLogRowsPerPage || (bytes > kLogBytesPerPage && rows_.size() > 1); rows_.pop_front()) {
    after_ = rows_.front()->position;
    bytes -= rows_.front()->text.size();
  }
}

LogTail::Stretch LogTail::after(int64_t position, const RecordClass& definition) {
  const Lock lock(mutex_);
  refresh_end();
  catch_up(definition);
  if (position < after_) return {end_, std::nullopt, prefix_};
  LoggedRows rows(std::ranges::upper_bound(rows_, position, {}, [](const auto& row) { return row->position; }),
                  rows_.end());
  for (const auto& row : rows) {
    if (row->kept_until == Timestamp::max()) continue;
    if (!now_) now_ = store_.now();
    // Only the store knows whether a later write has prolonged the record.
    if (row->kept_until <= *now_) return {end_, std::nullopt, prefix_};
  }
  return {end_, std::move(rows), prefix_};
}

std::shared_ptr<LogTail> LogTails::of(const RecordClass& definition) {
  const Lock lock(mutex_);
  std::weak_ptr<LogTail>& held = by_class_[definition.name];
  std::shared_ptr<LogTail> tail = held.lock();
  if (!tail) held = tail = std::make_shared<LogTail>(store_, wakeups_);
  return tail;
}

}  // namespace kslate
