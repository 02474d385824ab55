#pragma once

#include "rules/decide.h"

// One-use authority.
namespace kslate {

/// ALREADY_SPENT, which outranks a stale version.
std::optional<Refusal> check_unspent(const Command& command, const FieldState& authority);

/// Why the spend or revocation cannot apply to the grant as it stands.
std::optional<Refusal> check_grant(const Command& command, const Situation& situation);

/// PREMISE_REQUIRED unless a grant has a premise on each field that it depends on.
std::optional<Refusal> check_dependencies(const Field& field, const std::vector<Premise>& premises);

/// Adds to a spend's row the premises of its grant, which must still hold.
void inherit_premises(const Row& grant, Row& spend);

void record_authority(const Command& command, const FieldState& authority, const Moment& time, Row& row);

}  // namespace kslate
