#include <fmt/format.h>

#include <thread>

#include "base/environment.h"
#include "base/text.h"
#include "keystone/actions/metering.h"
#include "keystone/commands/commands.h"
#include "keystone/completion.h"
#include "keystone/web_api.h"
#include "terminal/input.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

constexpr std::chrono::milliseconds kPause{200};

std::optional<Prices> prices_in(const Input& input) {
  const std::optional<double> of_input = input.amount("--input-price");
  const std::optional<double> of_output = input.amount("--output-price");
  if (of_input && of_output)
    return Prices{*of_input, *of_output, input.amount("--cached-input-price").value_or(*of_input)};
  if (of_input || of_output || input.has("--cached-input-price"))
    throw terminal::UsageError("give --input-price and --output-price together");
  return std::nullopt;
}

Json messages_of(const Input& input) {
  if (!input.has("--messages")) return Json::Array{Json::object({{"role", "user"}, {"content", input.prose()}})};
  const std::string file = input.text("--messages");
  const Json given = terminal::json_argument(terminal::input_path(file), terminal::read_text(file));
  Json messages = given.is_object() ? member(given, "messages") : given;
  if (!messages.is_array())
    throw std::runtime_error(file + " must hold a list of messages, or an object with one as `messages`");
  if (input.has(kText.name) || input.has(kTextFile.name)) {
    messages.as_array().push_back(Json::object({{"role", "user"}, {"content", input.prose()}}));
  }
  return messages;
}

Json request_of(const Input& input) {
  const std::string endpoint =
      checked_base_url("--endpoint, or OPENAI_BASE_URL,", input.text("--endpoint", environment("OPENAI_BASE_URL")));
  Json body = Json::object({{"model", input.text("--model")}, {"messages", messages_of(input)}});
  if (input.has("--max-tokens")) body.add("max_tokens", *input.count("--max-tokens"));
  if (input.has("--options")) {
    const Json options = terminal::json_argument("--options", input.text("--options"));
    if (!options.is_object() || options.find("stream") != nullptr)
      throw terminal::UsageError("--options must be a JSON object, without `stream`");
    for (const auto& [name, value] : options.as_object()) body.set(name, value);
  }
  return Json::object({{"route", endpoint}, {"model", body.at("model")}, {"body", body}});
}

/// The request as it is recorded. The model gets it as it was given.
Json without_secrets(Json request) {
  const Secrets secrets = secrets_of_caller();
  if (const std::string text = compact(request.at("body")); secrets.masked(text) == text) return request;
  const std::function<void(Json&)> mask = [&](Json& value) {
    if (value.is_string()) value = secrets.masked(value.as_string());
    if (value.is_array()) std::ranges::for_each(value.as_array(), mask);
    if (value.is_object()) std::ranges::for_each(value.as_object(), mask, &Json::Member::second);
  };
  Json body = request.at("body");
  mask(body);
  return request.set("body", std::move(body));
}

Origin origin_with_goal(Session& session, const Input& input) {
  Origin origin(session, input);
  if (origin.goal.empty()) throw terminal::UsageError("give --goal or --run, so that the call counts against a budget");
  return origin;
}

/// The call, started with `most` reserved for it, or as it stands if the model has answered it. Nothing while it must
/// wait for a call that has no limit. The caller has occupied it.
std::optional<ModelCall> begin(const Workspace& workspace, const Input& input, const Json& request,
                               const std::optional<Usage>& most) {
  Session session(workspace, "hub", {"hub"}, {"budget", "goal", "run"});
  const Origin origin = origin_with_goal(session, input);
  ModelCall call = ModelCall::of(session.find("calls", input.text("ID")), false);
  Edit edit(call.record);
  edit.put("goal", origin.goal).put("request", request, origin.cites);
  if (call.record.exists()) {
    session.create(call.record, edit);
    if (call.state == "started") {
      Edit ending(call.record);
      add_attempt(ending, call, Json::object({{"state", "cut_off"}, {"error", "the calling process died"}}));
      call = ModelCall::of(session.commit(ending), false);
    }
    if (session.entry_values(call.record, "attempts").back().find("error") == nullptr) return call;
    edit = Edit(call.record);
  }
  const Budget budget = Budget::of(session.find("budgets", origin.goal));
  const Spent spent = spent_on(session, origin.goal, origin.run);
  budget.require_room(spent, most.value_or(Usage()));
  if (budget.cost && !prices_in(input))
    throw terminal::UsageError(
        fmt::format("the budget of {} limits cost, so give --input-price and --output-price", origin.goal));
  if (budget.limits_amounts() && spent.has_open_ended_call) return std::nullopt;
  call.reserved += most.value_or(Usage());
  call.is_open_ended = !most;
  return ModelCall::of(session.commit(edit.put("used", call.tally()).put("state", "started")), false);
}

Json describe(Session& session, const Record& call, bool whole) {
  Json shown = whole ? values_with(session, call, {"attempts"}) : call.values();
  if (!whole)
    shown.set("request",
              Json::object({{"route", call.text("request", "route")}, {"model", call.text("request", "model")}}));
  if (whole && call.has("attempts")) shown.add("reply", Json(member(shown.at("attempts").as_array().back(), "reply")));
  return shown.set("state", call_of(session.workspace(), call).state);
}

Outcome call(const Input& input) {
  const Json request = request_of(input);
  const std::chrono::seconds timeout(input.seconds("--timeout", "10m"));
  // Whatever can stop the call comes before it is recorded as started.
  const std::optional<Prices> prices = prices_in(input);
  model_key();
  const std::optional<Usage> most = most_usage_of(request.at("body"), prices);
  const Workspace workspace = Workspace::open();
  const auto mark = workspace.occupy(record_name("calls", input.text("ID")));
  const Json recorded = without_secrets(request);
  std::optional<ModelCall> begun;
  for (const auto deadline = std::chrono::steady_clock::now() + timeout;
       !(begun = begin(workspace, input, recorded, most));) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error(
          "another call may take all that is left of the budget; with --max-tokens, calls can run at once");
    std::this_thread::sleep_for(kPause);
  }
  const Json attempt = begun->state == "started"
                           ? ask_model(std::string(request.text("route")), request.at("body"), prices, timeout)
                           : Json();
  Session session(workspace, "hub", {"hub"});
  Record record = begun->record;
  if (!attempt.is_null()) {
    Edit edit(record);
    add_attempt(edit, *begun, attempt, most.value_or(Usage()));
    record = session.commit(edit);
  }
  if (attempt.find("usage_unknown") != nullptr)
    fmt::print(stderr,
               "keystone: the endpoint reported no usage, so only what was reserved counts against the budget\n");
  const Json shown = describe(session, record, true);
  const Json& last = shown.at("attempts").as_array().back();
  if (const Json* error = last.find("error")) {
    throw std::runtime_error(
        fmt::format("the call {}: {}", last.text("state") == "failed" ? "failed" : "was cut off", error->as_string()));
  }
  const bool finished = record.text("state") == "finished";
  if (!finished) fmt::print(stderr, "keystone: the reply was cut off ({})\n", printable(last.text("finish_reason")));
  return {.data = shown, .ok = finished, .document = std::string(last.text("reply"))};
}

Outcome log_elsewhere(const Input& input) {
  const std::string given = input.text("--route");
  const std::string route = given.find("://") == std::string::npos ? given : checked_base_url("--route", given);
  const std::string reason = input.text("--finish-reason", "stop");
  Json attempt = Json::object({{"state", state_for(reason)},
                               {"finish_reason", reason},
                               {"provider_id", input.text("--provider-id")},
                               {"model", input.text("--model")},
                               {"input_tokens", *input.count("--input-tokens")},
                               {"output_tokens", *input.count("--output-tokens")},
                               {"cost", input.amount("--cost").value_or(0)}});
  add_reply(attempt, input.has(kText.name) || input.has(kTextFile.name) ? text_in(input) : "");
  Session session(Workspace::open(), "hub", {"hub"}, {"goal", "run"});
  const Origin origin = origin_with_goal(session, input);
  const Record logged = log_call(session, input.text("ID"), origin.goal, origin.cites, route, attempt);
  return {describe(session, logged, true), {fmt::format("{}: {}", logged.name(), logged.text("state"))}};
}

}  // namespace

void add_hub(Commands& commands) {
  constexpr auto kOptional = Argument::kOptional;
  const Argument kModel{"--model", "The model's name"};
  commands.push_back(
      {"hub",
       "call",
       "Ask a model through an OpenAI-compatible endpoint, with OPENAI_API_KEY",
       {kId,
        kText,
        kTextFile,
        kModel,
        kForGoal,
        kFromRun,
        {"--endpoint", "The URL before /chat/completions (default: OPENAI_BASE_URL)", kOptional},
        {"--messages", "A JSON file of the messages that come before the text", kOptional},
        {"--max-tokens", "The longest reply", kOptional},
        {"--options", "More members for the request, as a JSON object", kOptional},
        {"--input-price", "The cost of a million input tokens", kOptional},
        {"--output-price", "The cost of a million output tokens", kOptional},
        {"--cached-input-price", "The cost of a million cached input tokens (default: as others)", kOptional},
        {"--timeout", "How long to wait (default: 10m)", kOptional}},
       call});
  commands.push_back({"hub",
                      "log",
                      "Record a call that was made elsewhere, with its reply as the text",
                      {kId,
                       kText,
                       kTextFile,
                       kModel,
                       kForGoal,
                       kFromRun,
                       {"--route", "Where it was sent"},
                       {"--input-tokens", "How many it sent"},
                       {"--output-tokens", "How many it got"},
                       {"--cost", "What it cost", kOptional},
                       {"--finish-reason", "The provider's; `length` is a cut-off (default: stop)", kOptional},
                       {"--provider-id", "The provider's id of the call", kOptional}},
                      log_elsewhere});
  add_list_and_show(commands,
                    {{"calls",
                      {"id", "state", "goal", "request.model", "used.input_tokens", "used.output_tokens", "used.cost"},
                      describe}});
}

}  // namespace kslate::keystone
