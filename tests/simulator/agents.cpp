#include "agents.h"

#include <fmt/core.h>

#include "api/reads.h"
#include "api/writes.h"
#include "findings.h"
#include "world.h"

namespace kslate::simulator {
namespace {

constexpr int kAgents = 8;
/// Few, so that agents meet.
constexpr int64_t kRecentJobs = 4;

std::string job_named(int64_t number) { return fmt::format("jobs/{}", number); }

Duration network_delay() { return world().up_to(world().chance(0.02) ? 500ms : 3ms); }

bool is_worth_a_retry(const std::optional<Reply>& reply) {
  return !reply || reply->refused_with(Code::kUnavailable) || reply->refused_with(Code::kOutcomeUnknown);
}

}  // namespace

Agents::Agents(Machine& machine, Referee& referee) : machine_(machine), referee_(referee) {
  for (int number = 0; number < kAgents; ++number) hire();
  disturb();
}

void Agents::hire() {
  think(agents_.emplace_back(std::make_shared<Agent>(
      Agent{identity_of(world().between(0, kIdentities - 1)), fmt::format("run-{}", ++instances_)})));
}

void Agents::disturb() {
  if (has_stopped_) return;
  world().one_of(agents_)->is_dead = true;
  std::erase_if(agents_, [](const AgentPtr& agent) { return agent->is_dead; });
  count("agent killed");
  if (world().chance(0.5)) {
    hire();
  } else {
    count("agent duplicated");
    think(agents_.emplace_back(std::make_shared<Agent>(*world().one_of(agents_))));
  }
  world().after(world().up_to(3s), [this] { disturb(); });
}

void Agents::think(const AgentPtr& agent) {
  const bool is_slow = world().chance(0.03);
  if (is_slow) count("agent slow");
  world().after(world().up_to(is_slow ? 6s : 150ms), [this, agent] {
    if (!agent->is_dead && !has_stopped_) act(agent);
  });
}

void Agents::act(const AgentPtr& agent) {
  if (!machine_.is_up()) return think(agent);
  const int64_t choice = world().between(0, 99);
  if (choice < 25) return read(agent);
  if (choice < 33) return touch_note(agent);
  Order order{agent->identity, agent->instance};
  if (choice < 38) {
    order.steps = new_job();
  } else if (choice < 52) {
    order.steps = edit(*agent);
  } else {
    order.steps = {choice < 80 ? work(*agent) : use_permit(*agent)};
  }
  send(agent, referee_.add(std::move(order)));
}

std::string Agents::recent_job() const {
  return job_named(world().between(std::max<int64_t>(0, jobs_ - kRecentJobs), jobs_));
}

Seen Agents::seen_by(const Agent& agent, const std::string& record, const std::string& field) {
  const Json* known = agent.read.contains(record) ? agent.read.at(record).find(field) : nullptr;
  return {record, field, known != nullptr ? known->at("version").as_int64() : 0};
}

std::vector<Step> Agents::new_job() {
  const std::string need = recent_job();
  const std::string record = job_named(++jobs_);
  std::vector<Step> steps{{Step::kPut, record, "rank", world().between(1, 2)},
                          {Step::kPut, record, "plan", ++values_, 0}};
  if (world().chance(0.3)) steps.push_back({Step::kPut, record, "after", Json::Array{need}});
  return steps;
}

std::vector<Step> Agents::edit(const Agent& agent) {
  const auto new_plan = [&](const std::string& record) {
    return Step{Step::kPut, record, "plan", ++values_, seen_by(agent, record, "plan").version};
  };
  Step step = new_plan(recent_job());
  const std::string other = recent_job();
  if (world().chance(0.2)) return {{Step::kPut, other, "rank", world().between(1, 2)}};
  if (other == step.record) return {step};
  if (world().chance(0.4)) return {step, new_plan(other)};
  step.premises = {seen_by(agent, other, "plan")};
  return {step};
}

Step Agents::work(const Agent& agent) {
  if (!agent.claim || world().chance(0.05)) {
    if (world().chance(0.35)) return {Step::kClaim, agent.claim ? agent.claim->record : recent_job(), "work"};
    return {.kind = Step::kClaimNext, .field = "work", .seconds = world().chance(0.2) ? 1 : 0};
  }
  const Seen& claim = *agent.claim;
  const int64_t choice = world().between(0, 9);
  if (choice < 3) {
    Step step{
        .kind = Step::kAppend, .record = claim.record, .field = "results", .value = ++values_, .premises = {claim}};
    if (agent.read.contains(claim.record)) step.premises.push_back(seen_by(agent, claim.record, "plan"));
    return step;
  }
  const Step::Kind ending = choice < 6 ? Step::kFail : Step::kFinish;
  return {choice < 5 ? Step::kRenew : ending, claim.record, "work", Json(), claim.version};
}

Step Agents::use_permit(const Agent& agent) {
  const std::string record = recent_job();
  const int64_t version = seen_by(agent, record, "permit").version;
  const Json action = world().chance(0.9) ? "deploy" : "drop";
  const int64_t choice = world().between(0, 9);
  if (choice < 5)
    return {Step::kSpend, agent.granted.empty() || choice == 0 ? record : agent.granted, "permit", action};
  if (choice < 6) return {Step::kRevoke, record, "permit", Json(), version};
  Step grant{Step::kGrant, record, "permit", action, version};
  grant.to = world().chance(0.7) ? agent.identity : identity_of(world().between(0, kIdentities - 1));
  grant.seconds = world().between(1, 3);
  if (world().chance(0.5)) grant.premises = {seen_by(agent, record, "plan")};
  return grant;
}

void Agents::read(const AgentPtr& agent) {
  const std::string record = recent_job();
  const int64_t least = referee_.history.model.job(record).version_of("plan");
  machine_.call(agent->identity, call_on(op<api::GetRecord>(), record), [=, this](std::optional<Reply> reply) {
    if (reply) referee_.judge_read(record, least, *reply);
    if (reply) agent->read[record] = reply->refusal ? Json::object() : reply->answer.at("fields");
    think(agent);
  });
}

void Agents::touch_note(const AgentPtr& agent) {
  const std::string record = fmt::format("notes/{}", world().between(0, 7));
  const int64_t choice = world().between(0, 9);
  Call call = call_on(op<api::Append>(), record, "lines");
  // Some values take several pages.
  call.members.add("value", std::string(world().chance(0.2) ? 20'000 : 20, 'n'));
  if (choice < 2) {
    call = call_on(choice == 0 ? op<api::Delete>() : op<api::Redact>(), record);
    call.members.add("evidence", "it held a secret");
    if (choice == 1) call.members.add("seq", 1);
  }
  machine_.call(agent->identity, std::move(call), [=, this](std::optional<Reply> reply) {
    if (reply && reply->refused_with(Code::kChainBroken)) fail("service", reply->refusal->message);
    if (reply && !reply->refusal) referee_.require_logged(reply->answer);
    think(agent);
  });
}

void Agents::send(const AgentPtr& agent, size_t number) {
  const auto take = [=, this](const std::optional<Reply>& reply) {
    note_event(fmt::format("order {}: {}", number, reply ? compact(Reply(*reply).document()) : "no answer"));
    if (reply) referee_.judge_answer(number, *reply);
    if (!agent || agent->is_dead || has_stopped_) return;
    const bool is_lost = world().chance(0.02);
    if (is_lost || is_worth_a_retry(reply))
      return world().after(world().up_to(300ms), [=, this] { send(agent, number); });
    learn(*agent, referee_.order(number).steps.front(), *reply);
    think(agent);
  };
  if (agent && world().chance(0.02)) send(nullptr, number);
  world().after(network_delay(), [=, this] {
    if (!machine_.is_up()) return take(std::nullopt);
    const Order& order = referee_.order(number);
    referee_.note_arrival(number);
    machine_.call(order.identity, order.call(number), take, [agent] { return !agent || !agent->is_dead; });
  });
}

void Agents::learn(Agent& agent, const Step& step, const Reply& reply) {
  if (step.kind == Step::kGrant && !reply.refusal) agent.granted = step.record;
  if (step.field != "work") return;
  const bool has_task =
      !reply.refusal && reply.success != Success::kNoWork && step.kind != Step::kFinish && step.kind != Step::kFail;
  agent.claim.reset();
  if (has_task)
    agent.claim = {std::string(reply.answer.text("record")), "work", reply.answer.at("version").as_int64(), true};
}

}  // namespace kslate::simulator
