// A checkpoint: one role's saved context for a record, which replaces its last.

#include <fmt/format.h>

#include "base/text.h"
#include "rules/inference.h"
#include "rules/modes/action_rules.h"

namespace kslate {
namespace {

using action::Checkpoint;

class CheckpointRules final : public ActionRules {
  /// The role that the command names, or else the caller's only role; empty if neither exists.
  static std::string role_of(const Command& command, const Situation& situation) {
    const std::string& named = command.as<Checkpoint>().role;
    const Access access(situation.definition, situation.who);
    return named.empty() && access.roles().size() == 1 ? access.roles().front()->name : named;
  }

  static int64_t version_read(const Command& command, const Situation& situation) {
    return command.as<Checkpoint>().record_version.value_or(record_version_read(situation));
  }

  Traits traits(const Command& /*command*/) const override { return {.op = ops::kCheckpoint}; }

  /// Throws MALFORMED, which leaves no row, if it cannot tell the role.
  Check check_rights(const Proposal& proposal) const override {
    const std::string role = proposal.access.checkpoint_role(proposal.command.as<Checkpoint>().role);
    return proposal.access.holds(role) ? Check()
                                       : scope_denied(proposal.who, "save a checkpoint as " + in_quotes(role));
  }

  Check check_form(const Proposal& proposal) const override {
    if (!proposal.definition.checkpoint) return {};
    std::vector<std::string> missing = proposal.definition.checkpoint->sections;
    std::erase_if(missing,
                  [&](const std::string& section) { return proposal.payload.value->find(section) != nullptr; });
    if (missing.empty()) return {};
    return unfit("sections", fmt::format("the document lacks these sections: {}", fmt::join(missing, ", ")));
  }

  Check check_exists(const Command& /*command*/, const Situation& situation) const override {
    if (situation.state.exists()) return {};
    return Refusal(Code::kNotFound, "the record does not exist; write a field before a checkpoint");
  }

  void describe(const Command& command, const Situation& situation, Row& row) const override {
    row.role = role_of(command, situation);
  }

  Check check_target(const Command& command, const Situation& situation) const override {
    const int64_t read = version_read(command, situation);
    if (const int64_t saved = current_version(command, situation); read < saved)
      return Refusal(Code::kStale,
                     fmt::format("the saved checkpoint had read up to version {}; resume from it", saved));
    const RecordState& state = situation.state;
    if (read > state.record_version)
      return unfit("version_ahead",
                   fmt::format("record_version is ahead of the record, which is at {}", state.record_version));
    if (!is_skipped(state.skips, read)) return {};
    return Refusal(Code::kStale, "what you read is from another life or history of the record; read it again");
  }

  void record(const Command& command, const Situation& situation, Row& row) const override {
    row.record_version = version_read(command, situation);
  }

  /// The record version that the role's saved checkpoint had read up to.
  int64_t current_version(const Command& command, const Situation& situation) const override {
    const auto saved = situation.state.checkpoints.find(role_of(command, situation));
    return saved == situation.state.checkpoints.end() ? 0 : saved->second.record_version;
  }
};

constexpr CheckpointRules kCheckpointRules;

}  // namespace

const ActionRules& rules_for(const Checkpoint& /*checkpoint*/) { return kCheckpointRules; }

}  // namespace kslate
