#include <fmt/format.h>

#include "keystone/change.h"
#include "keystone/commands/commands.h"
#include "keystone/git.h"

namespace kslate::keystone {
namespace {

Record register_actor(Session& session, const std::string& run_id) {
  const Record run = session.get("executions", run_id);
  Record actor = session.find("actors", run_id);
  if (actor.cites("execution", run.cite("start"))) return actor;
  Json execution = Json::object({{"run", run_id}, {"directive", run.value("directive")}});
  for (const char* name : {"attempt", "command", "user", "host"}) execution.add(name, member(run.value("start"), name));
  return session.commit(Edit(actor).put("execution", execution, {run.cite("start")}));
}

/// Who Ledger is to this owner's store.
std::string spender(Session& session, const Input& input) {
  if (input.has("--to")) return input.text("--to");
  if (session.workspace().gateway_of("identity").empty()) return local_identity("ledger");
  const Json definition = session.ask({.op = op<api::GetClass>(), .class_name = "permits"});
  for (const Json& identity : definition.at("roles").at("ledger").at("identities").as_array()) {
    const std::string& name = identity.as_string();
    if (name != local_identity("ledger") && name.find('*') == std::string::npos) return name;
  }
  throw std::runtime_error("the gateway's policy names no single identity for ledger; give --to");
}

Json describe(Session& session, const Record& permit, bool whole) {
  Json shown = whole ? values_with(session, permit, {"landed"}) : permit.values();
  const Json& grant = permit.field("merge");
  return shown.add("state", state_of_permit(permit))
      .add("to", member(grant, "to"))
      .add("expires_at", member(grant, "grant_expires_at"))
      .add("digest", member(grant, "digest"));
}

Outcome grant(const Input& input) {
  const int64_t seconds = input.seconds("--expires", "1h");
  Session session(Workspace::open(), "identity", {"identity"}, kPath);
  const Change change(session, directive_named(session, input.text(kDirective.name)));
  const std::string seen = input.text(kBasis.name);
  const auto answer = [&](const Record& permit) -> Outcome {
    return {describe(session, permit, true),
            {fmt::format("{}: {} for {}", permit.name(), state_of_permit(permit),
                         short_commit(permit.text("merge", "commit")))}};
  };
  const bool is_repeat = member(change.permit.field("merge"), "invocation").text("basis") == seen;
  if (change.is_committed()) {
    if (is_repeat) return answer(change.permit);
    throw Refusal(
        Code::kAlreadySpent,
        "its permit is spent; `keystone ledger merge` finishes that merge, or `keystone ledger abandon` ends it");
  }
  const std::string head = change.branch_head(session.workspace());
  change.basis(head).require_same(seen, "you looked");
  if (const auto obstacles = change.obstacles(session, head); !obstacles.empty()) {
    throw std::runtime_error(fmt::format("the branch may not land: {}", fmt::join(obstacles, "; ")));
  }
  const std::string to = spender(session, input);
  if (is_repeat && change.permit_state() == "granted" && change.permit.field("merge").text("to") == to)
    return answer(change.permit);
  const Record& review = *change.review_of(head);
  const Record actor = register_actor(session, review.text("subject", "run"));
  const Json members = Json::object({{"value", change.action(head)},
                                     {"to", to},
                                     {"expires_seconds", seconds},
                                     {"expected_version", change.permit.version("merge")},
                                     {"invocation", Json::object({{"basis", seen}, {"by", user_name()}})}});
  return answer(session.commit(
      Edit(change.permit).add(ops::kGrant, "merge", members, {review.cite("verdict"), actor.cite("execution")})));
}

Outcome revoke(const Input& input) {
  Session session(Workspace::open(), "identity", {"identity"}, {"dispatch"});
  Record permit = session.get("permits", directive_named(session, input.text(kDirective.name)).id());
  if (state_of_permit(permit) != "revoked") {
    permit = session.commit(
        Edit(permit).add(ops::kRevoke, "merge", Json::object({{"expected_version", permit.version("merge")}})));
  }
  return {describe(session, permit, true), {permit.name() + ": revoked"}};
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
                      grant});
  commands.push_back({"identity", "revoke", "Withdraw a permit that is unspent", {kDirective}, revoke});
  add_list_and_show(commands, {{"permits", {"id", "state", "merge.target", "merge.commit"}, describe},
                               {"actors", {"id", "execution.directive", "execution.user", "execution.host"}}});
}

}  // namespace kslate::keystone
