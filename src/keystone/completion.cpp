#include "keystone/completion.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "base/environment.h"
#include "base/text.h"
#include "keystone/running/secrets.h"
#include "keystone/web_api.h"

namespace kslate::keystone {
namespace {

constexpr double kTokensPerPrice = 1e6;
constexpr double kTicksInDollar = 1e10;
/// Escaped as JSON, it still fits a write.
constexpr size_t kReplyBytes = 160 << 10;
constexpr const char* kOldLimit = "max_tokens";
constexpr const char* kNewLimit = "max_completion_tokens";

/// Content comes as text or as a list of parts, and a refusal comes in its place.
std::string text_of(const Json& message) {
  const Json& content = member(message, "content");
  std::string text(message.text("content"));
  for (const Json& part : content.is_array() ? content.as_array() : Json::Array()) text += part.text("text");
  return text.empty() ? std::string(message.text("refusal")) : text;
}

/// As OpenRouter, Perplexity, xAI and DeepInfra state it.
std::optional<double> stated_cost(const Json& counted) {
  const Json& cost = member(counted, "cost");
  // With the user's own key, OpenRouter's cost is only its fee.
  const double upstream = member(counted, "is_byok") == Json(true)
                              ? number_in(member(counted, "cost_details"), "upstream_inference_cost")
                              : 0;
  if (cost.is_number()) return number_in(counted, "cost") + upstream;
  if (member(cost, "total_cost").is_number()) return number_in(cost, "total_cost");
  if (member(counted, "cost_in_usd_ticks").is_number()) return number_in(counted, "cost_in_usd_ticks") / kTicksInDollar;
  if (member(counted, "estimated_cost").is_number()) return number_in(counted, "estimated_cost");
  return std::nullopt;
}

Usage priced(double input, double cached, double output, const Prices& prices) {
  Usage usage{0, static_cast<int64_t>(input), static_cast<int64_t>(output)};
  return usage +=
         {.cost = (((input - cached) * prices.input) + (cached * prices.cached_input) + (output * prices.output)) /
                  kTokensPerPrice};
}

Json attempt_from(const ApiAnswer& answer, const std::optional<Prices>& prices) {
  const Json& completion = answer.body;
  const Json& choices = member(completion, "choices");
  if (!choices.is_array() || choices.as_array().empty())
    return Json::object(
        {{"state", "cut_off"}, {"error", "the answer is no chat completion; " + answer.complaint("the endpoint")}});
  const Json& choice = choices.as_array().front();
  const Json& counted = member(completion, "usage");
  const Usage usage = usage_in(counted, prices);
  Json attempt = Json::object({{"state", state_for(choice.text("finish_reason"))},
                               {"finish_reason", choice.text("finish_reason")},
                               {"provider_id", completion.text("id")},
                               {"model", completion.text("model")},
                               {"input_tokens", usage.input_tokens},
                               {"output_tokens", usage.output_tokens},
                               {"cost", usage.cost}});
  add_reply(attempt, Secrets().long_ones().masked(text_of(member(choice, "message"))));
  if (usage.tokens() == 0 && !stated_cost(counted)) attempt.add("usage_unknown", true);
  const Json& tool_calls = member(member(choice, "message"), "tool_calls");
  return tool_calls.is_null() || compact(tool_calls).size() > kReplyBytes / 4 ? attempt
                                                                              : attempt.add("tool_calls", tool_calls);
}

/// False if the body has no limit under the old name.
bool rename_limit(Json& body) {
  const Json limit = member(body, kOldLimit);
  if (limit.is_null()) return false;
  body.erase(kOldLimit);
  if (body.find(kNewLimit) == nullptr) body.add(kNewLimit, limit);
  return true;
}

}  // namespace

std::string_view state_for(std::string_view finish_reason) {
  static const RE2 own_end("(?i)stop|stop_sequence|eos|eos_token|end_turn|complete|tool_calls?|function_call|tool_use");
  return RE2::FullMatch(std::string(finish_reason), own_end) ? "finished" : "cut_off";
}

void add_reply(Json& attempt, std::string_view reply) {
  attempt.add("reply", utf8_prefix(reply, kReplyBytes));
  if (reply.size() > kReplyBytes) attempt.add("reply_truncated", true);
}

Usage usage_in(const Json& counted, const std::optional<Prices>& prices) {
  const double input = std::max(number_in(counted, "prompt_tokens"), number_in(counted, "input_tokens"));
  // Google and xAI count the tokens of reasoning only in the total, and bill them as output.
  const double output = std::max({number_in(counted, "completion_tokens"), number_in(counted, "output_tokens"),
                                  number_in(counted, "total_tokens") - input});
  const double cached = std::max({number_in(member(counted, "prompt_tokens_details"), "cached_tokens"),
                                  number_in(counted, "cached_tokens"), number_in(counted, "prompt_cache_hit_tokens")});
  Usage usage = priced(input, std::min(cached, input), output, prices.value_or(Prices()));
  usage.cost = stated_cost(counted).value_or(usage.cost);
  return usage;
}

std::optional<Usage> most_usage_of(const Json& body, const std::optional<Prices>& prices) {
  const double output =
      std::max(number_in(body, kOldLimit), number_in(body, kNewLimit)) * std::max(1.0, number_in(body, "n"));
  if (output == 0) return std::nullopt;
  // No token is shorter than a byte.
  return priced(static_cast<double>(compact(body).size()), 0, output, prices.value_or(Prices()));
}

std::string model_key() {
  std::string key(absl::StripAsciiWhitespace(environment("OPENAI_API_KEY")));
  if (!is_plain_text(key)) throw std::runtime_error("OPENAI_API_KEY holds a line break or another control character");
  return key;
}

Json ask_model(const std::string& endpoint, Json body, const std::optional<Prices>& prices, Duration timeout) try {
  // OpenAI's reasoning models refuse the old name of the limit, and many other servers ignore the new one.
  static const RE2 reasoning(R"((o\d|gpt-([5-9]|\d\d[.-])).*)");
  if (RE2::FullMatch(std::string(body.text("model")), reasoning) && !body.text("model").starts_with("gpt-35"))
    rename_limit(body);
  const net::Request request{.method = "POST", .url = endpoint + "/chat/completions", .timeout = timeout};
  ApiAnswer answer = call_api(request, model_key(), body);
  if (answer.status == 400 && compact(answer.body).find(kNewLimit) != std::string::npos && rename_limit(body))
    answer = call_api(request, model_key(), body);
  if (answer.status == 200) return attempt_from(answer, prices);
  return Json::object({{"state", "failed"}, {"error", answer.complaint("the endpoint")}});
} catch (const net::NoAnswer& error) {
  // Once it was sent, the model may have worked and the provider may bill for it.
  return Json::object({{"state", error.stage < net::NoAnswer::kSent ? "failed" : "cut_off"}, {"error", error.what()}});
}

}  // namespace kslate::keystone
