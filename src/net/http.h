#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

// Outgoing HTTP.
namespace kslate::net {

/// PEM texts, each of which may be empty.
struct ClientTls {
  /// Trusted in place of the system's authorities.
  std::string authorities;
  std::string certificate;
  std::string key;
  bool verifies_server = true;
};

struct Request {
  std::string method = "GET";
  std::string url;
  /// Headers with an empty value are left out.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  ClientTls tls;
  /// Time limit for the whole exchange; zero for no limit.
  Duration timeout{};
  /// How long the server may send nothing; zero for no limit.
  std::chrono::seconds silence{};
  size_t max_bytes = 64 << 20;
  /// If set, it takes the body of a 200 piece by piece.
  std::function<void(std::string_view)> sink;
  /// Polled about once a second. Returning false cancels the request.
  std::function<bool()> wanted;
  /// How long a cancelled request still reads, after closing its own side.
  Duration last_answer{};
  /// False for a request that must not arrive twice.
  bool repeatable = true;
};

struct Response {
  int status = 0;
  std::string body;
  /// Where a redirect leads.
  std::string location;
};

/// A request that got no whole answer.
struct NoAnswer : std::runtime_error {
  enum Stage { kUnsent, kTlsFailed, kSent, kStreaming };

  NoAnswer(const std::string& cause, Stage reached) : std::runtime_error(cause), stage(reached) {}
  Stage stage;
};

/// Sends one request at a time, and keeps connections open between them. It follows no redirect.
class HttpSession {
 public:
  HttpSession();
  /// Throws NoAnswer, or what the sink threw.
  Response send(const Request& request);

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
};

std::string url_escaped(std::string_view text);

/// Whether the URL's host is this machine.
bool is_loopback(const std::string& url);

/// `Bearer TOKEN`, or nothing for no token.
std::string bearer(const std::string& token);
/// The token of an Authorization header; empty if its scheme is not Bearer.
std::string_view bearer_token(std::string_view authorization);
/// A file's token, less the white space around it. Throws if there is none.
std::string read_token(const std::string& path);

}  // namespace kslate::net
