#pragma once

#include "json/json.h"
#include "net/http.h"

// Calls to other people's JSON APIs.
namespace kslate::keystone {

struct ApiAnswer {
  int status = 0;
  /// Null unless it is JSON.
  Json body;
  /// Where a redirect leads.
  std::string location;

  /// For an answer that is not the one hoped for. It holds no key.
  std::string complaint(std::string_view who) const;
};

/// Sends `body`, unless it is null. Throws net::NoAnswer.
ApiAnswer call_api(net::Request request, const std::string& token, const Json& body);

/// Without its closing slashes. Throws UsageError unless it is an HTTP URL that holds no secret, since it is stored.
std::string checked_base_url(std::string_view what, const std::string& url);

}  // namespace kslate::keystone
