#pragma once

#include <memory>
#include <string>

#include "gateway/gateway.h"
#include "net/server_tls.h"

namespace kslate::http {

struct Options {
  /// `HOST:PORT`; port 0 takes any free one.
  std::string listen = "127.0.0.1:8080";
  /// Time limit for a request to arrive whole once it has begun, and for a client to take each piece of an answer.
  Duration request_timeout = std::chrono::seconds(10);
  Duration idle_timeout = std::chrono::minutes(2);
  size_t max_connections = 10000;
  /// The origins of the web pages that may call /mcp.
  std::vector<std::string> allowed_origins;
  /// Null for plain HTTP.
  const net::ServerTls* tls = nullptr;
  /// Where OAuth clients get their tokens.
  std::vector<std::string> issuers;
  /// The OAuth scopes that clients must ask their issuer for.
  std::vector<std::string> oauth_scopes;
  /// How clients reach the gateway; empty to go by each request's Host.
  std::string public_url;

  std::string scheme() const { return tls == nullptr ? "http" : "https"; }
};

/// Serves the HTTP API on its own threads from construction, which throws if it cannot listen.
class Server {
 public:
  Server(Gateway& gateway, Options options);
  /// Stops accepting, and waits until the requests under way are answered.
  ~Server();

  std::string url() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace kslate::http
