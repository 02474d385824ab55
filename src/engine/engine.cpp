#include "engine/engine.h"

#include <fmt/format.h>

#include <future>

#include "base/text.h"
#include "engine/audit.h"
#include "engine/failure.h"
#include "engine/history.h"
#include "engine/provenance.h"
#include "engine/records.h"
#include "engine/requests.h"
#include "engine/search.h"
#include "engine/sources.h"
#include "engine/waiting.h"
#include "rules/decode.h"

namespace kslate {
namespace {

constexpr size_t kReaderThreads = 4;
/// Larger bodies are parsed on the pool, so that they do not hold up a transport's thread.
constexpr size_t kInlineBodyBytes = 16 << 10;

/// Holds a labelled read's answer back until the store has the versions that it shows.
class RememberRead final : public Job {
 public:
  RememberRead(CallerKey key, ScopedRead shown, Reply reply, Engine::Done done)
      : key_(std::move(key)), shown_(std::move(shown)), reply_(std::move(reply)), done_(std::move(done)) {}

  void want(Wanted& wanted) const override {
    wanted.records.insert(key_.record);
    wanted.reads.insert(key_);
  }
  void run(Batch& batch) override {
    ScopedRead seen = shown_;
    seen.insert(batch.seen(key_).begin(), batch.seen(key_).end());
    batch.set_seen(key_, std::move(seen));
  }
  void finish(const Refusal* failure) override { done_(failure != nullptr ? reply_of(*failure) : std::move(reply_)); }

 private:
  CallerKey key_;
  ScopedRead shown_;
  Reply reply_;
  Engine::Done done_;
};

Refusal overloaded() { return {Code::kOverloaded, "too many calls are waiting; retry shortly"}; }

void check_call(const Call& call) {
  check_label("X-Kslate-Scope", call.scope);
  check_label("Idempotency-Key", call.idempotency_key);
  const Operation& operation = operation_of(call.op);
  for (const auto& [name, value] : call.query) {
    if (operation.writes() ||
        std::ranges::find(operation.parameters, name, &Parameter::name) == operation.parameters.end()) {
      throw Refusal(Code::kMalformed, fmt::format("{} takes no query parameter {}", operation.name, in_quotes(name)));
    }
  }
}

/// The exception being handled, with the record and field named if they can be shown as they are.
Reply current_reply(const std::string& record, const std::string& field) {
  const bool names_record = !id_of(record).empty() && is_plain_text(record);
  return reply_of(current_refusal().locate(names_record ? record : "", is_plain_text(field) ? field : ""));
}

Json show_identity(const Principal& who) {
  Json identity = Json::object({{"identity", who.identity}, {"identity_strength", kStrengths(who.strength)}});
  if (who.detail) identity.add("identity_detail", *who.detail);
  return identity;
}

Json list_classes(const Catalog& catalog, const Principal& who) {
  Json::Array names;
  for (const auto& [name, definition] : catalog.classes) {
    if (!definition->tombstone && Access(*definition, who).admitted()) names.emplace_back(name);
  }
  return Json::object({{"classes", std::move(names)}});
}

Json show_class(const RecordClass& definition) {
  Json shown = spec_of(definition);
  shown.as_object().insert(shown.as_object().begin(), {{"name", definition.name}, {"revision", definition.revision}});
  if (definition.tombstone) shown.add("tombstone", true);
  return shown;
}

Json read_in_class(Reading& reading) {
  static const std::map<Op, Json (*)(Reading&)> readers{
      {Op::kGetClass, [](Reading& asked) { return show_class(*asked.definition); }},
      {Op::kGetRecord, read_record},
      {Op::kGetField, read_field},
      {Op::kResume, resume},
      {Op::kHistory, read_history},
      {Op::kClassHistory, read_class_history},
      {Op::kBlame, read_blame},
      {Op::kGetArchive, read_archive},
      {Op::kVerify, [](Reading& asked) { return verify_chain(asked); }},
      {Op::kListRecords, list_records},
      {Op::kImpact, read_impact},
      {Op::kWhy, read_why},
      {Op::kGetRequest, read_request},
      {Op::kListRequests, list_requests},
      {Op::kGetView, read_view}};
  return readers.at(reading.call.op)(reading);
}

bool is_write(const Call& call) { return operation_of(call.op).verb || call.op == Op::kTransaction; }

bool becomes_premise(const Call& call) {
  return !call.scope.empty() &&
         (call.op == Op::kGetRecord || call.op == Op::kGetField || call.op == Op::kResume || call.op == Op::kGetView);
}

}  // namespace

Engine::Engine(std::unique_ptr<Store> store, size_t max_queue, Rates rates)
    : store_(std::move(store)),
      max_queue_(max_queue),
      calls_(rates.calls_per_second, std::chrono::seconds(1)),
      denials_(rates.denials_per_minute, std::chrono::minutes(1)),
      classes_(*store_),
      readers_(kReaderThreads),
      wakeups_(*store_, readers_),
      writer_(*store_, classes_, metrics_, wakeups_, max_queue) {}

Engine::~Engine() {
  wakeups_.close();
  readers_.finish();
  writer_.finish();
}

void Engine::submit(PrincipalPtr who, Call call, Done done) {
  if (!calls_.take(who->identity)) {
    return done(reply_of({Code::kOverloaded, "this identity is past its rate limit; slow down and retry"}));
  }
  if (is_write(call) && call.body.size() <= kInlineBodyBytes) return write(std::move(who), std::move(call), done);
  // Handing such a read to the pool would cost more than answering it.
  if (is_in_memory(*store_, values_, *classes_.catalog(), call))
    return start(std::move(who), std::move(call), std::move(done));
  if (readers_.backlog() >= max_queue_) return done(reply_of(overloaded()));
  readers_.post([this, who = std::move(who), call = std::move(call), done = std::move(done)]() mutable {
    start(std::move(who), std::move(call), std::move(done));
  });
}

void Engine::start(PrincipalPtr who, Call call, Done done) {
  if (is_write(call)) return write(std::move(who), std::move(call), done);
  try {
    check_call(call);
  } catch (const Refusal&) {
    return done(current_reply(call.record(), call.field));
  }
  if (call.op == Op::kClaimNext) return claim_next(*this, std::move(who), std::move(call), std::move(done));
  if (call.query.contains("wait_seconds")) return await_record(*this, std::move(who), std::move(call), std::move(done));
  read(who, call, std::move(done));
}

Reply Engine::run(PrincipalPtr who, Call call) {
  auto promise = std::make_shared<std::promise<Reply>>();
  submit(std::move(who), std::move(call), [promise](Reply reply) { promise->set_value(std::move(reply)); });
  return promise->get_future().get();
}

void Engine::after_wait(const Call& call, std::function<void()> go_on, Done end) {
  if (!call.caller_remains()) return end(reply_of({Code::kUnavailable, "the connection closed during the wait"}));
  // A copy, since the answer can end the call before this returns.
  const auto recheck = call.recheck;
  recheck([this, go_on = std::move(go_on), end = std::move(end)](const Refusal* refusal) {
    refusal != nullptr ? end(reply_of(*refusal)) : readers_.post(go_on);
  });
}

void Engine::write(PrincipalPtr who, Call call, const Done& done) {
  const std::string record = call.record();
  const std::string field = call.field;
  const auto written = [this, done, redacts = call.op == Op::kRedact](Reply reply, std::optional<Overtaken> overtaken) {
    const bool erases = redacts && !reply.refused();
    if (!overtaken && !erases) return done(std::move(reply));
    readers_.post([this, done, erases, reply = std::move(reply), overtaken = std::move(overtaken)]() mutable {
      complete(reply, overtaken, erases);
      done(std::move(reply));
    });
  };
  try {
    const CatalogPtr catalog = classes_.catalog();
    if (call.op != Op::kTransaction) catalog->require(call.class_name);
    check_call(call);
    std::unique_ptr<Job> job = make_write_job(catalog, std::move(who), std::move(call), denials_, written);
    job->looks_ahead() ? look_ahead(std::move(job)) : writer_.submit(std::move(job));
  } catch (const std::exception&) {
    done(current_reply(record, field));
  }
}

void Engine::look_ahead(std::unique_ptr<Job> job) {
  if (readers_.backlog() >= max_queue_) throw overloaded();
  readers_.post([this, held = std::make_shared<std::unique_ptr<Job>>(std::move(job))] {
    try {
      (*held)->look_ahead(*store_);
    } catch (const std::exception&) {
      const Refusal refusal = current_refusal();
      return (*held)->finish(&refusal);
    }
    writer_.submit(std::move(*held));
  });
}

void Engine::complete(Reply& reply, const std::optional<Overtaken>& overtaken, bool erases) {
  if (erases) values_.clear();
  try {
    erases ? store_->scrub() : explain_stale(*store_, *overtaken, reply.body);
  } catch (const std::exception&) {
    const std::string cause = current_refusal().message;
    if (erases) {
      reply = reply_of({Code::kOutcomeUnknown, "the row is redacted, but the store's files may still hold its text: " +
                                                   cause + "; redact it again"});
    } else {
      // The refusal is on disk and stands, with or without its explanation.
      reply.body.add("unexplained", cause);
    }
  }
}

void Engine::read(const PrincipalPtr& who, const Call& call, Done done) {
  ScopedRead shown;
  Reply reply;
  try {
    reply = answer(who, call, shown);
  } catch (const std::exception&) {
    reply = current_reply(call.record(), call.field);
  }
  if (shown.empty() || (reply.refused() && reply.status != kind_of(Code::kNotFound).http_status)) {
    return done(std::move(reply));
  }
  writer_.submit(std::make_unique<RememberRead>(CallerKey{call.record(), who->identity, call.scope}, std::move(shown),
                                                std::move(reply), std::move(done)));
}

Reply Engine::answer(const PrincipalPtr& who, const Call& call, ScopedRead& shown) {
  if (call.op == Op::kWhoami) return {.body = show_identity(*who)};
  if (call.op == Op::kListClasses) return {.body = list_classes(*classes_.catalog(), *who)};
  if (call.op == Op::kVerifyStore) return {.body = verify_store(*store_, *classes_.catalog(), *who, call)};
  if (call.op == Op::kWatch) return {.stream = watch(*this, who, call)};
  Reading reading(*store_, classes_.catalog(), *who, call, becomes_premise(call) ? &shown : nullptr);
  reading.values = &values_;
  if (call.op == Op::kExport) return {.stream = export_chain(reading, readers_)};
  return {.body = read_in_class(reading)};
}

}  // namespace kslate
