#include "rules/claims.h"

#include <fmt/format.h>

#include "rules/tasks.h"

namespace kslate {
namespace {

bool is_holder(const FieldState& task, std::string_view identity, const Command& command) {
  return task.owner == identity && task.instance == command.instance;
}

}  // namespace

std::optional<Refusal> check_holder(const FieldState& task, const Principal& who, const Command& command,
                                    const Moment& time) {
  const bool holds = is_holder(task, who.identity, command);
  const bool must_hold = command.renew || command.releases();
  // Subagents share their host's holder, so a model's second claim may well be another agent's first.
  const bool claims_again = holds && command.by_model && !must_hold;
  if ((!holds || claims_again) && task.lease_is_live(time.now)) {
    const std::string until = format_time(*time.on_wall(task.lease_expires_at));
    return Refusal(Code::kHeld,
                   claims_again
                       ? fmt::format("{} is already held under your name, until {}; if that claim is your "
                                     "own, go on with it or send renew",
                                     command.field, until)
                       : fmt::format("{} holds {} until {}; wait or take other work", task.owner, command.field, until),
                   Json::object({{"owner", task.owner}, {"lease_expires_at", until}}));
  }
  if (must_hold && (!holds || command.expected_version.value_or(task.version) != task.version)) {
    return Refusal(Code::kNotHolder,
                   holds ? fmt::format("this claim on {} is not the current one; claim it again", command.field)
                         : fmt::format("you do not hold {}; claim it first", command.field),
                   Json::object({{"current_version", task.version}}));
  }
  return std::nullopt;
}

void record_claim(const Field& field, const FieldState& task, const Command& command, const Moment& time, Row& row) {
  if (command.releases()) {
    row.owner.emplace(std::nullopt);
    // Work on an input that has changed since the claim is finished only if the holder shows that it saw the change.
    const auto is_unseen = [&](const std::string& input) {
      return std::ranges::none_of(row.based_on, [&](const Premise& premise) { return premise.is_on(input); });
    };
    if (command.done) std::ranges::copy_if(task.changed_inputs, std::back_inserter(row.unseen), is_unseen);
    row.done = command.done && row.unseen.empty();
    return;
  }
  row.owner = row.author;
  row.lease_expires_at =
      time.wall() + (command.lease_seconds ? std::chrono::seconds(*command.lease_seconds) : field.lease);
  if (command.renew) {
    row.version = task.version;
    if (!command.lease_seconds)
      row.lease_expires_at = std::max(row.lease_expires_at, time.on_wall(task.lease_expires_at));
    return;
  }
  row.attempts = state_of_task(field, task, time.now) == TaskState::kParked ? 1 : task.attempts + 1;
  if (!task.owner.empty() && !is_holder(task, row.author, command)) {
    row.op = ops::kTakeover;
    row.took_over_from = task.owner;
  }
}

}  // namespace kslate
