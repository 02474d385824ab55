#include "rules/apply.h"

#include <fmt/format.h>

#include <algorithm>

namespace kslate {
namespace {

void reopen(FieldState& task, const std::string& input) {
  task.done = false;
  task.attempts = 0;
  task.retry_at.reset();
  if (!task.holder.empty() && std::ranges::find(task.changed_inputs, input) == task.changed_inputs.end()) {
    task.changed_inputs.push_back(input);
  }
}

std::string_view authority_after(const Row& row) {
  using namespace authority_states;
  if (row.to.empty()) return "";
  if (row.op == ops::kGrant) return kGranted;
  return row.op == ops::kSpend ? kSpent : kRevoked;
}

}  // namespace

void apply_row(RecordState& state, const Row& row, const std::string& digest) {
  const auto in_steady_time = [&](std::optional<Timestamp> deadline) {
    return deadline ? std::optional(*deadline + Duration(row.clock_lead.value_or(0))) : std::nullopt;
  };
  state.seq = row.seq;
  state.head = digest;
  state.head_at = row.at;
  if (row.expires_at) state.expires_at = in_steady_time(*row.expires_at);
  if (row.saves_checkpoint()) state.checkpoints[row.role] = {row.seq, digest, row.record_version.value_or(0)};
  if (row.redacts() || row.deletes()) state.redaction_seq = row.seq;
  if (row.redacts() && row.may_become) state.fields[row.field].may_become = row.may_become;
  if (!row.writes_field()) return;

  if (!state.exists()) state.created_at = row.at;
  note_step(state.skips, state.record_version, row.record_version.value_or(0));
  state.record_version = row.record_version.value_or(0);
  FieldState& field = state.fields[row.field];
  field.record_version = state.record_version;
  field.holder = row.holder.value_or(std::nullopt).value_or("");
  field.instance = field.holder.empty() ? "" : row.instance;
  field.lease_expires_at = in_steady_time(row.lease_expires_at);
  if (!row.moves_version()) return;

  state.digest = digest;
  note_step(field.skips, field.version, *row.version);
  field.version = *row.version;
  field.seq = row.seq;
  field.digest = digest;
  field.author = row.author;
  field.at = row.at;
  field.done = row.done;
  field.cancelled = row.op == ops::kCancel;
  field.retry_at = in_steady_time(row.retry_at);
  if (row.failed) field.error_seq = row.seq;
  if (row.done) field.error_seq.reset();
  field.attempts = row.done ? 0 : row.attempts.value_or(field.attempts);
  field.changed_inputs.clear();
  field.authority = authority_after(row);
  field.to = row.to;
  field.grant_expires_at = in_steady_time(row.grant_expires_at);
  field.clock_lead = row.clock_lead;
  field.may_become.reset();
  for (const std::string& task : row.reopens) reopen(state.fields[task], row.field);
}

api::Receipt receipt_of(const Row& row, const RecordState& state) {
  api::Receipt receipt{.record = row.record,
                       .version = row.version,
                       .answers = row.answers,
                       .record_version = row.record_version.value_or(state.record_version),
                       .seq = row.seq,
                       .digest = state.head,
                       .epoch = row.epoch,
                       .based_on = row.based_on,
                       .unseen = row.unseen,
                       .took_over_from = row.took_over_from,
                       .state = authority_after(row),
                       .to = row.to,
                       .grant_expires_at = row.grant_expires_at,
                       .available_at = row.retry_at};
  if (row.deletes()) receipt.op = row.op;
  if (row.redacts()) {
    receipt.target = row.target;
  } else {
    receipt.role = row.role;
    receipt.field = row.field;
  }
  if (row.requests_value()) receipt.value_request = row.seq;
  if (row.holder) {
    receipt.op = row.op;
    receipt.holder = row.holder;
    receipt.lease_expires_at.emplace(row.lease_expires_at);
    receipt.attempts = state.field(row.field).attempts;
    if (row.op == ops::kRelease) receipt.done = row.done;
  }
  if (!row.unseen.empty()) {
    receipt.reason = fmt::format(
        "{} changed during the claim, and the release had no premise on the new text; the task is open again",
        fmt::join(row.unseen, " and "));
  }
  return receipt;
}

}  // namespace kslate
