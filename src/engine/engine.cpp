#include "engine/engine.h"

#include <fmt/format.h>

#include <future>

#include "base/text.h"
#include "engine/audit.h"
#include "engine/cursors.h"
#include "engine/failure.h"
#include "engine/history.h"
#include "engine/labels.h"
#include "engine/model_answer.h"
#include "engine/provenance.h"
#include "engine/records.h"
#include "engine/requests.h"
#include "engine/search.h"
#include "engine/sources.h"
#include "engine/waiting.h"
#include "model/limits.h"
#include "rules/decode.h"

namespace kslate {
namespace {

/// Leaves room for the last item of a page.
constexpr size_t kModelPageBytes = limits::kModelAnswerBytes * 3 / 5;
/// Larger bodies are parsed on the pool, so that they do not hold up a transport's thread.
constexpr size_t kInlineBodyBytes = 16 << 10;

Refusal overloaded() { return {Code::kOverloaded, "too many calls are waiting; retry shortly"}; }

void check_call(const Call& call) {
  check_label("X-Kslate-Scope", call.scope);
  check_label("Idempotency-Key", call.idempotency_key);
  const Operation& operation = operation_of(call.op);
  for (const auto& [name, value] : call.query) {
    if (call.by_model && name == kPartParameter && !operation.writes()) continue;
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

/// Whether the versions that its answer shows matter to later writes.
bool counts_as_read(const Call& call) {
  if (call.by_model && (call.op == Op::kHistory || call.op == Op::kBlame)) return true;
  return (call.by_model || !call.scope.empty()) &&
         (call.op == Op::kGetRecord || call.op == Op::kGetField || call.op == Op::kResume || call.op == Op::kGetView ||
          call.op == Op::kListRecords);
}

}  // namespace

Engine::Engine(std::unique_ptr<Store> store, size_t max_queue, Rates rates)
    : store_(std::move(store)),
      max_queue_(max_queue),
      calls_(rates.calls_per_second, std::chrono::seconds(1)),
      denials_(rates.denials_per_minute, std::chrono::minutes(1)),
      labelled_reads_(rates.read_mebibytes_per_day << 20, limits::kReadsKept),
      classes_(*store_),
      wakeups_(*store_, readers_),
      tails_(*store_, wakeups_),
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
  if (call.by_model) call.page_bytes = kModelPageBytes;
  if (is_write(call) && call.body.size() <= kInlineBodyBytes) return write(who, std::move(call), done);
  // Handing such a read to the pool would cost more than answering it.
  if (is_in_memory(*store_, values_, *classes_.catalog(), call))
    return start(std::move(who), std::move(call), std::move(done));
  const std::string identity = who->identity;
  if (readers_.backlog(identity) >= max_queue_) return done(reply_of(overloaded()));
  readers_.post(identity, [this, who = std::move(who), call = std::move(call), done = std::move(done)]() mutable {
    start(std::move(who), std::move(call), std::move(done));
  });
}

void Engine::start(PrincipalPtr who, Call call, Done done) {
  if (is_write(call)) return write(who, std::move(call), done);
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

void Engine::post(const Principal& who, std::function<void()> task) {
  // In a lane of their own, an identity's many watchers neither delay its new calls nor count as their backlog.
  readers_.post(who.identity + "\nwaiting", std::move(task));
}

void Engine::after_wait(const Principal& who, const Call& call, std::function<void()> go_on, Done end) {
  if (!call.caller_remains()) return end(reply_of({Code::kUnavailable, "the connection closed during the wait"}));
  // A copy, since the answer can end the call before this returns.
  const auto recheck = call.recheck;
  recheck([this, &who, go_on = std::move(go_on), end = std::move(end)](const Refusal* refusal) {
    if (refusal != nullptr) return end(reply_of(*refusal));
    post(who, go_on);
  });
}

void Engine::write(const PrincipalPtr& who, Call call, const Done& done) {
  const std::string record = call.record();
  const std::string field = call.field;
  const auto written = [this, done, who, redacts = call.op == Op::kRedact](Reply reply,
                                                                           std::optional<Overtaken> overtaken) {
    const bool erases = redacts && !reply.refused();
    if (!overtaken && !erases) return done(std::move(reply));
    readers_.post(who->identity,
                  [this, done, erases, reply = std::move(reply), overtaken = std::move(overtaken)]() mutable {
                    complete(reply, overtaken, erases);
                    done(std::move(reply));
                  });
  };
  try {
    const CatalogPtr catalog = classes_.catalog();
    if (call.op != Op::kTransaction) catalog->require(call.class_name);
    check_call(call);
    std::unique_ptr<Job> job = make_write_job(catalog, who, std::move(call), denials_, written);
    if (job->looks_ahead()) return look_ahead(who->identity, std::move(job));
    writer_.submit(std::move(job));
  } catch (const std::exception&) {
    done(current_reply(record, field));
  }
}

void Engine::look_ahead(const std::string& identity, std::unique_ptr<Job> job) {
  if (readers_.backlog(identity) >= max_queue_) throw overloaded();
  readers_.post(identity, [this, held = std::make_shared<std::unique_ptr<Job>>(std::move(job))] {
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
  Shown shown;
  Reply reply;
  try {
    reply = answer(who, call, shown);
  } catch (const std::exception&) {
    reply = current_reply(call.record(), call.field);
  }
  // Finding no record shows something, and any other refusal nothing.
  const auto is_hidden = [&](const auto& record) {
    return reply.refused() && (reply.status != kind_of(Code::kNotFound).http_status || !record.second.epoch.empty());
  };
  std::erase_if(shown.records, is_hidden);
  if (call.scope.empty() || shown.records.empty()) return done(std::move(reply));
  writer_.submit(
      make_remembering_job(*who, call, std::move(shown), labelled_reads_, std::move(reply), std::move(done)));
}

Reply Engine::answer(const PrincipalPtr& who, const Call& call, Shown& shown) {
  if (call.op == Op::kWatch) return {.stream = watch(*this, who, call)};
  if (call.op == Op::kExport) return {.stream = export_chain({*store_, classes_.catalog(), *who, call}, readers_)};
  Json body;
  if (call.parameter("cursor").empty()) {
    body = document(*who, call, shown);
  } else {
    Call continued = call;
    continued.query["cursor"] = without_prefix(call.parameter("cursor"), cursor_prefix(*store_));
    body = document(*who, continued, shown);
  }
  if (!body.text("next").empty()) body.set("next", cursor_prefix(*store_).append(body.text("next")));
  return {.body =
              call.by_model ? answer_for_model(std::move(body), shown, *classes_.catalog(), call) : std::move(body)};
}

Json Engine::document(const Principal& who, const Call& call, Shown& shown) {
  if (call.op == Op::kWhoami) return show_identity(who);
  if (call.op == Op::kListClasses) return list_classes(*classes_.catalog(), who);
  if (call.op == Op::kVerifyStore) return verify_store(*store_, *classes_.catalog(), who, call);
  Reading reading(*store_, classes_.catalog(), who, call, counts_as_read(call) ? &shown : nullptr);
  reading.values = &values_;
  return read_in_class(reading);
}

}  // namespace kslate
