#include <fmt/format.h>

#include "keystone/actions/granting.h"
#include "keystone/commands/commands.h"

namespace kslate::keystone {
namespace {

Json describe(Session& session, const Record& permit, bool whole) {
  Json shown = whole ? values_with(session, permit, {"landed"}) : permit.values();
  const Json& grant = permit.field("merge");
  return shown.add("state", Permit::of(permit, system_now()).state)
      .add("to", member(grant, "to"))
      .add("expires_at", member(grant, "grant_expires_at"))
      .add("digest", member(grant, "digest"));
}

Outcome told(const Permit& permit) {
  Session session(Workspace::open(), "identity", {}, {"identity"});
  return {describe(session, permit.record, true),
          {fmt::format("{}: {}{}", permit.record.name(), permit.state,
                       permit.state == "revoked" ? "" : " for " + short_commit(permit.action.commit))}};
}

Outcome give_permit(const Input& input) {
  return told(grant(Workspace::open(), {input.text(kDirective.name), input.text(kBasis.name),
                                        input.seconds("--expires", "1h"), input.text("--to")}));
}

Outcome take_permit(const Input& input) {
  const auto seen = input.has(kBasis.name) ? std::optional(input.text(kBasis.name)) : std::nullopt;
  return told(revoke(Workspace::open(), input.text(kDirective.name), seen));
}

Outcome register_run(const Input& input) {
  Session session(Workspace::open(), "identity", {"identity"}, {"run"});
  return reported(register_actor(session, input.text("RUN")), "registered");
}

}  // namespace

void add_identity(Commands& commands) {
  commands.push_back({"identity",
                      "register",
                      "Record an execution as acting; a grant does so too",
                      {{"RUN", "The run's id"}},
                      register_run});
  commands.push_back({"identity",
                      "grant",
                      "Allow the merge of the reviewed commit, once",
                      {kDirective,
                       kBasis,
                       {"--expires", "How long the permit stays good (default: 1h)", Argument::kOptional},
                       {"--to", "Ledger's identity at a gateway (default: the policy's)", Argument::kOptional}},
                      give_permit,
                      kPerson});
  commands.push_back(
      {"identity",
       "revoke",
       "Withdraw a permit that is unspent",
       {kDirective, {kBasis.name, "Refuse unless the permit still has this digest", Argument::kOptional}},
       take_permit});
  add_list_and_show(commands, {{"permits", {"id", "state", "merge.target", "merge.commit"}, describe},
                               {"actors", {"id", "execution.directive", "execution.user", "execution.host"}}});
}

}  // namespace kslate::keystone
