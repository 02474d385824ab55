#include "engine/write/completion.h"

#include <fmt/format.h>

#include "base/diff.h"
#include "engine/chains/rows.h"

namespace kslate {
namespace {

constexpr size_t kIndentedBytes = 16 << 10;

std::string diffable(const CheckedRow& written) {
  const auto value = written.value();
  if (!value) return "";
  if (value->is_string()) return value->as_string();
  // Indenting can make a deeply nested value a hundred times as long.
  return written.bytes <= kIndentedBytes ? pretty(*value) : compact(*value);
}

void explain_stale(ChainStore& store, const StaleWrite& stale, Json& details) try {
  const auto& [state, field, expected] = stale;
  const int64_t version = state->field(field).version;
  if (version == 0) return;
  const CheckedRow current = load_version(store, *state, field, version);
  const bool expected_exists = expected > 0 && expected < version && !is_skipped(state->field(field).skips, expected);
  const std::string before = expected_exists ? diffable(load_version(store, *state, field, expected)) : "";
  Json written = to_json(current.written());
  std::ranges::move(written.as_object(), std::back_inserter(details.as_object()));
  details.add("diff",
              unified_diff(before, diffable(current), fmt::format("{}@{}", field, expected_exists ? expected : 0),
                           fmt::format("{}@{}", field, version)));
} catch (const std::exception&) {
  // The refusal is on disk and stands, with or without its explanation.
  details.add("unexplained", current_refusal().message);
}

void scrub(Services& services, bool must_clean, Reply& reply) try {
  while (must_clean && services.store.clean()) {
  }
  services.values.clear();
  services.store.scrub();
} catch (const std::exception&) {
  reply = reply_of({Code::kOutcomeUnknown,
                    "the text is erased, but the store's files may still hold it: " + current_refusal().message +
                        (must_clean ? "; delete it again" : "; redact it again")});
}

}  // namespace

void complete_write(Services& services, const PendingPtr& pending, Completion completion) {
  for (const auto& [earlier, value] : completion.values) services.values.replace(earlier, value);
  if (!completion.stale && !completion.must_scrub) return pending->reply(std::move(completion.reply));
  services.pool.post(pending->who().identity, [&services, pending, left = std::move(completion)]() mutable {
    if (left.stale) explain_stale(services.store, *left.stale, left.reply.refusal->details);
    if (left.must_scrub) scrub(services, left.must_clean, left.reply);
    pending->reply(std::move(left.reply));
  });
}

}  // namespace kslate
