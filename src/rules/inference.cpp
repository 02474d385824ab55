#include "rules/inference.h"

#include "rules/access.h"

namespace kslate {
namespace {

bool infers(const Command& command) {
  return !command.based_on ||
         (!command.based_on->empty() && std::ranges::all_of(*command.based_on, &Premise::is_fence));
}

}  // namespace

Basis basis_of(const RecordClass& definition, const Principal& who, const Command& command, const RecordState& state,
               const ScopedRead* seen, Timestamp now) {
  Basis basis{command.premises()};
  if (seen == nullptr || !command.sets_value()) return basis;

  const Access access(definition, who);
  basis.lacks_read = true;
  for (const Field& field : definition.fields) {
    const auto found = seen->find(field.name);
    if (found == seen->end() || now - found->second.at > definition.inference_window) continue;
    basis.lacks_read = false;
    const bool fenced =
        std::ranges::any_of(command.premises(), [&](const Premise& fence) { return fence.is_on(field.name); });
    if (!infers(command) || field.name == command.field || !field.infer || fenced || !access.can_read(field.name))
      continue;
    const Seen& read = found->second;
    basis.premises.push_back({.field = field.name,
                              .version = read.version,
                              .epoch = read.epoch == state.epoch ? "" : read.epoch,
                              .inferred = true});
  }
  return basis;
}

void note_own_write(ScopedRead& seen, const Row& row) {
  const auto found = seen.find(row.field);
  if (!row.moves_version() || found == seen.end()) return;
  Seen& read = found->second;
  if (read.version + 1 != *row.version || (!read.epoch.empty() && read.epoch != row.epoch)) return;
  read.version = *row.version;
  read.epoch = row.epoch;
}

}  // namespace kslate
