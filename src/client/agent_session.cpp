#include "client/agent_session.h"

#include <algorithm>

#include "api/request.h"
#include "api/writes.h"
#include "base/crypto.h"
#include "json/codec.h"
#include "log/log.h"
#include "model/row.h"

namespace kslate {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr size_t kNameBytes = 8;
constexpr size_t kKeyBytes = 16;
constexpr int kAttempts = 4;
constexpr Duration kFirstPause = 100ms;
/// No retry starts after this long, since retrying a call that waits would outlast the MCP host's time-out.
constexpr Duration kRetryWindow = 10s;
constexpr Duration kRenewalTick = 100ms;
/// The lease to assume when its real length cannot be learned.
constexpr Duration kShortLease = 3s;
constexpr int kRenewalsPerLease = 3;

bool is_transient(const Reply& reply) {
  return reply.refused_with(Code::kOverloaded) || reply.refused_with(Code::kUnavailable) ||
         reply.refused_with(Code::kOutcomeUnknown);
}

bool is_wanted(const Call& call) { return !call.is_wanted || call.is_wanted(); }

/// The policy may have shortened the lease since it was read. The local clock is trusted for no more than that.
Duration lease_in(const Json& receipt, Duration declared) {
  const Duration left = parse_time(receipt.text("lease_expires_at")).value_or(Timestamp()) - system_now();
  return left > Duration::zero() ? std::min(declared, std::max<Duration>(left, 1s)) : declared;
}

Call claim_call(const std::string& record, const std::string& field, const Json& body) {
  Call call = call_on(op<api::Claim>(), record, field);
  call.members = body;
  return call;
}

}  // namespace

AgentSession::AgentSession(Connect connect) : connect_(std::move(connect)), name_("mcp-" + random_hex(kNameBytes)) {
  renewer_.emplace([this] { return renew_due(); });
}

AgentSession::~AgentSession() {
  renewer_.reset();
  for (const auto& [task, claim] : claims_) {
    if (claim.renew_at != Steady::time_point::max()) give_up(task, claim);
  }
}

Reply AgentSession::forward(const Call& call) const {
  try {
    Reply reply = connect_()->send(call, {});
    if (reply.refusal) known_class_.set(nullptr);
    return reply;
  } catch (const std::exception& error) {
    return reply_of({Code::kUnavailable, error.what()});
  }
}

Reply AgentSession::with_retries(Call call) const {
  if (call.op->writes() && call.idempotency_key.empty()) call.idempotency_key = random_hex(kKeyBytes);
  std::optional<Reply> in_doubt;
  const Steady::time_point start = Steady::now();
  for (int attempt = 1;; ++attempt) {
    Reply reply = forward(call);
    if (!is_transient(reply)) return reply;
    // An unknown outcome stays unknown even if a later attempt writes nothing.
    if (reply.refused_with(Code::kOutcomeUnknown)) in_doubt = reply;
    if (attempt == kAttempts || Steady::now() - start > kRetryWindow || !is_wanted(call))
      return in_doubt.value_or(reply);
    std::this_thread::sleep_for(kFirstPause * (1 << attempt));
  }
}

Json AgentSession::field_of(const Call& call) const {
  std::shared_ptr<const Json> definition = known_class_.get();
  if (!definition || definition->text("name") != call.class_name) {
    definition =
        std::make_shared<Json>(with_retries({.op = op<api::GetClass>(), .class_name = call.class_name}).answer);
    known_class_.set(definition);
  }
  const Json* fields = definition->find("fields");
  const Json* field = fields != nullptr ? fields->find(call.field) : nullptr;
  return field != nullptr ? *field : Json::object();
}

Reply AgentSession::send(Call call) try {
  check_short_text("scope", call.label);
  check_short_text("idempotency_key", call.idempotency_key);
  // Agents with one prompt choose the same labels, so a label means something only within this process.
  // It begins with the instance, so that a stop of that covers every call.
  call.label = call.label.empty() ? name_ : name_ + '/' + sha256_hex(call.label);
  if (!call.idempotency_key.empty()) call.idempotency_key = sha256_hex(name_ + call.idempotency_key);
  if (!call.op->writes()) return with_retries(std::move(call));
  if (call.op == op<api::Claim>() || call.op == op<api::ClaimNext>()) {
    const Json* lease = call.members.find("lease_seconds");
    return lease != nullptr && *lease == Json(0) ? release(std::move(call)) : claim(std::move(call));
  }
  if (std::ranges::count(call.op->parameters, "based_on", &Parameter::name) > 0)
    add_fences(call.record(), call.members);
  return with_retries(std::move(call));
} catch (const Refusal& refusal) {
  return reply_of(refusal);
}

void AgentSession::add_fences(const std::string& record, Json& body) {
  const Json* declared = body.find("based_on");
  Json::Array premises = declared != nullptr ? declared->as_array() : Json::Array();
  const Lock lock(mutex_);
  for (const Json& premise : premises) {
    // The gateway checks a fence against the identity, which other agents share.
    const Task task{premise.text("record").empty() ? record : premise.text("record"), premise.text("field")};
    if (premise.text("kind") == kFence && !claims_.contains(task)) {
      throw Refusal(Code::kNotHolder, "a fence must be on a task that you have claimed")
          .locate(task.first, task.second);
    }
  }
  for (const auto& [task, claim] : claims_) {
    if (task.first != record) continue;
    std::erase_if(premises, [&, &field = task.second](const Json& premise) {
      return premise.text("field") == field && (premise.text("record").empty() || premise.text("record") == record);
    });
    premises.push_back(
        to_json(Premise{task.second, claim.version, std::string(kFence), std::string(claim.members.text("epoch"))}));
  }
  if (!premises.empty()) body.set("based_on", std::move(premises));
}

void AgentSession::set_instance(const Task& task, Json& body) const {
  const std::string given(body.text("instance"));
  const auto held = claims_.find(task);
  if (given.empty()) {
    body.set("instance", held != claims_.end() ? held->second.members.at("instance") : Json(name_));
  } else if (!given.starts_with(name_)) {
    body.set("instance", name_ + '/' + given);
  }
}

Reply AgentSession::claim(Call call) {
  Json& body = call.members;
  Lock lock(mutex_);
  set_instance({call.record(), call.field}, body);
  // The search for work can take a minute, and never concerns a claim that is being renewed.
  Reply reply;
  if (call.op == op<api::ClaimNext>()) {
    lock.unlock();
    reply = with_retries(call);
    lock.lock();
  } else {
    reply = with_retries(call);
  }
  if (reply.refusal || reply.success == Success::kNoWork) return reply;

  const Json& receipt = reply.answer;
  const Task task{receipt.text("record"), call.field};
  const Json* seconds = body.find("lease_seconds");
  HeldClaim taken{.version = receipt.at("version").as_int64(),
                  .members = Json::object({{"instance", body.at("instance")},
                                           {"expected_version", receipt.at("version")},
                                           {"epoch", receipt.at("epoch")}}),
                  .lease = seconds != nullptr ? std::chrono::seconds(seconds->as_int64())
                                              : parse_duration(field_of(call).text("lease")).value_or(kShortLease)};
  taken.lease = lease_in(receipt, taken.lease);
  for (const char* name : {"evidence", "lease_seconds"}) {
    if (const Json* member = body.find(name)) taken.members.add(name, *member);
  }
  taken.renew_at = Steady::now() + taken.lease / kRenewalsPerLease;

  if (is_wanted(call)) {
    claims_[task] = std::move(taken);
  } else {
    give_up(task, taken);
  }
  return reply;
}

Reply AgentSession::release(Call call) {
  const Lock lock(mutex_);
  const Task task{call.record(), call.field};
  set_instance(task, call.members);
  Reply reply = with_retries(std::move(call));
  if (!reply.refusal || reply.refused_with(Code::kHeld) || reply.refused_with(Code::kNotHolder)) claims_.erase(task);
  return reply;
}

void AgentSession::give_up(const Task& task, const HeldClaim& claim) const {
  const Reply reply = with_retries(
      claim_call(task.first, task.second, Json(claim.members).set("lease_seconds", 0).add("postpone_seconds", 0)));
  if (reply.refusal)
    log(Level::kWarning, "release_failed", {{"record", task.first}, {"error", kind_of(reply.refusal->code).name}});
}

Duration AgentSession::renew_due() {
  const Lock lock(mutex_);
  for (auto& [task, claim] : claims_) {
    if (Steady::now() < claim.renew_at) continue;
    const Reply reply = forward(claim_call(task.first, task.second, Json(claim.members).add("renew", true)));
    claim.renew_at = Steady::now() +
                     (is_transient(reply) ? std::min<Duration>(1s, claim.lease / 10) : claim.lease / kRenewalsPerLease);
    if (!reply.refusal || is_transient(reply)) continue;
    claim.renew_at = Steady::time_point::max();
    log(Level::kWarning, "claim_lost", {{"record", task.first}, {"error", kind_of(reply.refusal->code).name}});
  }
  return kRenewalTick;
}

}  // namespace kslate
