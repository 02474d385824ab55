// Asks an OpenAI-compatible endpoint, and reads each provider's way of answering.
#pragma once

#include "keystone/owners/spending.h"

namespace kslate::keystone {

/// Each is for a million tokens.
struct Prices {
  double input = 0;
  double output = 0;
  double cached_input = 0;
};

/// `finished`, or `cut_off` for a reply that the model did not bring to its own end.
std::string_view state_for(std::string_view finish_reason);
void add_reply(Json& attempt, std::string_view reply);

/// What a reply's `usage` says. A cost that it states wins over the prices.
Usage usage_in(const Json& counted, const std::optional<Prices>& prices);
/// The most that the request can take; nothing if its reply has no limit.
std::optional<Usage> most_usage_of(const Json& body, const std::optional<Prices>& prices);

/// Throws if OPENAI_API_KEY cannot be sent.
std::string model_key();
/// Returns the attempt as hub records it.
Json ask_model(const std::string& endpoint, Json body, const std::optional<Prices>& prices, Duration timeout);

}  // namespace kslate::keystone
