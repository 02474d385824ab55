#include "keystone/actions/granting.h"

namespace kslate::keystone {
namespace {

/// Who Ledger is to this owner's store.
std::string usual_spender(Session& session) {
  if (session.workspace().gateway_of("identity").empty()) return local_identity("ledger");
  const Json definition = session.ask({.op = op<api::GetClass>(), .class_name = "permits"});
  for (const Json& identity : definition.at("roles").at("ledger").at("identities").as_array()) {
    const std::string& name = identity.as_string();
    if (name != local_identity("ledger") && name.find('*') == std::string::npos) return name;
  }
  throw std::runtime_error("the gateway's policy names no single identity for ledger; give --to");
}

}  // namespace

Record register_actor(Session& session, const std::string& run_id) {
  const Run run = run_of(session.workspace(), session.get("executions", run_id));
  Record actor = session.find("actors", run_id);
  if (actor.cites("execution", run.record.cite("start"))) return actor;
  const Json execution = Json::object({{"run", run_id},
                                       {"directive", run.directive},
                                       {"attempt", run.start.attempt},
                                       {"command", to_json(run.start.command)},
                                       {"user", run.start.user},
                                       {"host", run.start.host}});
  return session.commit(Edit(actor).put("execution", execution, {run.record.cite("start")}));
}

Permit grant(const Workspace& workspace, const GrantOrder& order) {
  const Look look = look_at(workspace, "identity", order.directive);
  const Facts& facts = look.facts;
  const Assignment& where = look.change.directive.where;
  if (!facts.outage.empty()) throw std::runtime_error(facts.outage);
  const std::string address = workspace.git().address_of(where.remote);
  const std::string person = workspace.git().identity();

  Session session(workspace, "identity", {"identity"}, kPath);
  const Change change = read_change(session, directive_named(session, look.change.directive.id));
  const Permit& permit = change.permit;
  if (change.is_committed()) {
    if (permit.basis == order.basis) return permit;
    throw Refusal(
        Code::kAlreadySpent,
        "its permit is spent; `keystone ledger merge` finishes that merge, or `keystone ledger abandon` ends it");
  }
  // The facts were gathered for the records as they were then, so both must be what the approver saw.
  look.basis().require_same(order.basis, "you looked");
  change.basis(facts.head).require_same(order.basis, "you looked");
  state_of(change, facts).require_may_land();
  const Review& review = *change.review_of(facts.head);
  const Action action{
      change.directive.id, change.directive.digest, review.id, facts.head, where.remote, address, where.branch,
      where.target};
  const std::string to = order.to.empty() ? usual_spender(session) : order.to;
  if (permit.state == "granted" && permit.basis == order.basis && permit.holder == to &&
      permit.action.address == address)
    return permit;
  const Record actor = register_actor(session, review.subject.run);
  const Json members = Json::object({{"value", to_json(action)},
                                     {"to", to},
                                     {"expires_seconds", order.seconds},
                                     {"expected_version", permit.record.version("merge")},
                                     {"invocation", Json::object({{"basis", order.basis}, {"by", person}})}});
  return Permit::of(
      session.commit(Edit(permit.record)
                         .add(ops::kGrant, "merge", members, {review.record.cite("verdict"), actor.cite("execution")})),
      system_now());
}

Permit revoke(const Workspace& workspace, const std::string& directive, const std::optional<std::string>& seen_digest) {
  Session session(workspace, "identity", {"identity"}, {"dispatch"});
  Permit permit = Permit::of(session.get("permits", directive_named(session, directive).id), system_now());
  if (permit.state == "revoked") return permit;
  if (seen_digest && seen_digest != permit.record.cite("merge").digest)
    throw Refusal(Code::kStaleBasis, "the basis is stale: the permit changed since you looked");
  const Json members = Json::object({{"expected_version", permit.record.version("merge")}});
  return Permit::of(session.commit(Edit(permit.record).add(ops::kRevoke, "merge", members)), system_now());
}

}  // namespace kslate::keystone
