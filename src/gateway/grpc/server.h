#pragma once

#include "gateway/gateway.h"
#include "net/server_tls.h"

namespace kslate::rpc {

/// Serves `kslate.v1.Kslate`, reflection and health on gRPC's threads from construction, which throws if it cannot
/// listen on `HOST:PORT`. With a null `tls`, it speaks plain HTTP/2.
class Server {
 public:
  Server(Gateway& gateway, const std::string& listen, const net::ServerTls* tls, size_t max_calls);
  /// Stops accepting, and waits until the calls under way are answered.
  ~Server();

  /// The address that the server listens on, with the port that was actually bound.
  const std::string& address() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace kslate::rpc
