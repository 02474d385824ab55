#include <absl/strings/ascii.h>

#include <fmt/format.h>

#include "base/environment.h"
#include "base/text.h"
#include "keystone/commands/commands.h"
#include "keystone/spending.h"
#include "keystone/web_api.h"
#include "terminal/input.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

constexpr double kTokensPerPrice = 1e6;
/// Escaped as JSON, it still fits a write.
constexpr size_t kReplyBytes = 160 << 10;

bool has_prices(const Input& input) {
  if (input.has("--input-price") != input.has("--output-price"))
    throw terminal::UsageError("give --input-price and --output-price together");
  return input.amount("--input-price") && input.amount("--output-price");
}

/// A reply that the model did not bring to its own end was cut off.
std::string_view state_for(std::string_view finish_reason) {
  const std::array<std::string_view, 5> ends{"stop", "tool_calls", "function_call", "end_turn", "tool_use"};
  return std::ranges::count(ends, finish_reason) > 0 ? "finished" : "cut_off";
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

void add_reply(Json& attempt, std::string_view reply) {
  attempt.add("reply", utf8_prefix(reply, kReplyBytes));
  if (reply.size() > kReplyBytes) attempt.add("reply_truncated", true);
}

/// Content comes as text or as a list of parts, and a refusal comes in its place.
std::string text_of(const Json& message) {
  const Json& content = member(message, "content");
  std::string text(message.text("content"));
  for (const Json& part : content.is_array() ? content.as_array() : Json::Array()) text += part.text("text");
  return text.empty() ? std::string(message.text("refusal")) : text;
}

Json attempt_from(const ApiAnswer& answer, const Input& input) {
  const Json& completion = answer.body;
  const Json& choices = member(completion, "choices");
  if (!choices.is_array() || choices.as_array().empty()) {
    return Json::object(
        {{"state", "cut_off"}, {"error", "the answer is no chat completion; " + answer.complaint("the endpoint")}});
  }
  const Json& choice = choices.as_array().front();
  const Json& counted = member(completion, "usage");
  Usage usage = Usage::of(Json::object({{"input_tokens", member(counted, "prompt_tokens")},
                                        {"output_tokens", member(counted, "completion_tokens")},
                                        {"cost", member(counted, "cost")}}));
  if (!member(counted, "cost").is_number() && has_prices(input)) {
    usage += {.cost = (static_cast<double>(usage.input_tokens) * *input.amount("--input-price") +
                       static_cast<double>(usage.output_tokens) * *input.amount("--output-price")) /
                      kTokensPerPrice};
  }
  Json attempt = Json::object({{"state", state_for(choice.text("finish_reason"))},
                               {"finish_reason", choice.text("finish_reason")},
                               {"provider_id", completion.text("id")},
                               {"model", completion.text("model")},
                               {"input_tokens", usage.input_tokens},
                               {"output_tokens", usage.output_tokens},
                               {"cost", usage.cost}});
  add_reply(attempt, text_of(member(choice, "message")));
  if (!counted.is_object()) {
    attempt.add("usage_unknown", true);
    fmt::print(stderr, "keystone: the endpoint reported no usage, so no tokens or cost count against the budget\n");
  }
  const Json& tool_calls = member(member(choice, "message"), "tool_calls");
  return tool_calls.is_null() || compact(tool_calls).size() > kReplyBytes / 4 ? attempt
                                                                              : attempt.add("tool_calls", tool_calls);
}

std::string api_key() {
  std::string key(absl::StripAsciiWhitespace(environment("OPENAI_API_KEY")));
  if (!is_plain_text(key)) throw std::runtime_error("OPENAI_API_KEY holds a line break or another control character");
  return key;
}

Json ask_model(const Json& request, const Input& input, Duration timeout) try {
  const ApiAnswer answer =
      call_api({.method = "POST", .url = fmt::format("{}/chat/completions", request.text("route")), .timeout = timeout},
               api_key(), request.at("body"));
  if (answer.status == 200) return attempt_from(answer, input);
  return Json::object({{"state", "failed"}, {"error", answer.complaint("the endpoint")}});
} catch (const net::NoAnswer& error) {
  // Once it was sent, the model may have worked and the provider may bill for it.
  return Json::object({{"state", error.stage < net::NoAnswer::kSent ? "failed" : "cut_off"}, {"error", error.what()}});
}

/// Returns what the call has used in all.
Usage add_attempt(Edit& edit, Usage used, const Json& attempt) {
  used += Usage::of(attempt);
  used.calls += attempt.text("state") == "failed" ? 0 : 1;
  edit.append("attempts", attempt).put("used", used.json()).put("state", attempt.at("state"));
  return used;
}

void require_budget(Session& session, const std::string& goal, const Input& input) {
  const Json plan = session.find("budgets", goal).value("plan");
  if (const auto reached = limits_reached(plan, used_by(session, goal)); !reached.empty()) {
    throw std::runtime_error(
        fmt::format("the budget of {} is used up ({}), so no call was made", goal, fmt::join(reached, "; ")));
  }
  if (plan.find("cost") != nullptr && !has_prices(input)) {
    throw terminal::UsageError(
        fmt::format("the budget of {} limits cost, so give --input-price and --output-price", goal));
  }
}

Origin origin_with_goal(Session& session, const Input& input) {
  Origin origin(session, input);
  if (origin.goal.empty()) throw terminal::UsageError("give --goal or --run, so that the call counts against a budget");
  return origin;
}

/// The call's record, started, or as it stands if the model has answered it. The caller has occupied it.
Record begin(const Workspace& workspace, const Input& input, const Json& request) {
  Session session(workspace, "hub", {"hub"}, {"budget", "goal", "run"});
  const Origin origin = origin_with_goal(session, input);
  Record call = session.find("calls", input.text("ID"));
  Edit edit(call);
  edit.put("goal", origin.goal).put("request", request, origin.cites);
  if (call.exists()) {
    session.create(call, edit);
    if (call.text("state") == "started") {
      Edit ending(call);
      add_attempt(ending, Usage::of(call.value("used")),
                  Json::object({{"state", "cut_off"}, {"error", "the calling process died"}}));
      call = session.commit(ending);
    }
    if (session.entry_values(call, "attempts").back().find("error") == nullptr) return call;
    edit = Edit(call);
  }
  require_budget(session, origin.goal, input);
  return session.commit(edit.put("state", "started"));
}

Json describe(Session& session, const Record& call, bool whole) {
  Json shown = whole ? values_with(session, call, {"attempts"}) : call.values();
  if (!whole)
    shown.set("request",
              Json::object({{"route", call.text("request", "route")}, {"model", call.text("request", "model")}}));
  if (whole && call.has("attempts")) shown.add("reply", Json(member(shown.at("attempts").as_array().back(), "reply")));
  return shown.set("state", state_of_call(session.workspace(), call));
}

Outcome call(const Input& input) {
  const Json request = request_of(input);
  const std::chrono::seconds timeout(input.seconds("--timeout", "10m"));
  // Whatever can stop the call comes before it is recorded as started.
  has_prices(input);
  api_key();
  const Workspace workspace = Workspace::open();
  const auto mark = workspace.occupy(record_name("calls", input.text("ID")));
  Record record = begin(workspace, input, request);
  const Json attempt = record.text("state") == "started" ? ask_model(request, input, timeout) : Json();
  Session session(workspace, "hub", {"hub"});
  if (!attempt.is_null()) {
    Edit edit(record);
    add_attempt(edit, Usage::of(record.value("used")), attempt);
    record = session.commit(edit);
  }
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

Outcome log_call(const Input& input) {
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
  add_reply(attempt, input.has(kText.name) || input.has(kTextFile.name) ? input.prose() : "");
  Session session(Workspace::open(), "hub", {"hub"}, {"goal", "run"});
  const Origin origin = origin_with_goal(session, input);
  const Record place = session.find("calls", input.text("ID"));
  Edit edit(place);
  edit.put("goal", origin.goal)
      .put("request", Json::object({{"route", route}, {"model", input.text("--model")}}), origin.cites);
  if (!place.exists()) {
    add_attempt(edit, {}, attempt);
  } else if (session.entry_values(place, "attempts") != Json::Array{attempt}) {
    throw std::runtime_error(fmt::format("the call {} exists, and differs; choose another id", in_quotes(place.id())));
  }
  const Record logged = session.create(place, edit);
  return {describe(session, logged, true), {fmt::format("{}: {}", logged.name(), logged.text("state"))}};
}

}  // namespace

void add_hub(Commands& commands) {
  constexpr auto kOptional = Argument::kOptional;
  const Argument kModel{"--model", "The model's name"};
  commands.push_back({"hub",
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
                      log_call});
  add_list_and_show(commands,
                    {{"calls",
                      {"id", "state", "goal", "request.model", "used.input_tokens", "used.output_tokens", "used.cost"},
                      describe}});
}

}  // namespace kslate::keystone
