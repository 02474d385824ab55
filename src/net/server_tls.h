#pragma once

#include "base/guarded.h"
#include "base/mutex.h"
#include "net/pem.h"

namespace kslate::net {

/// What the listeners present in a handshake, as last loaded. Any thread may call it.
class ServerTls {
 public:
  struct Loaded {
    std::string chain;
    std::string key;
    /// The authorities whose certificates clients are asked for; empty if clients are not asked.
    std::string client_authorities;
    /// Accepts any client certificate whose key the client holds. The identity provider judges the chain.
    std::shared_ptr<SSL_CTX> context;
  };

  /// Each throws, and changes nothing, if OpenSSL will not use what it is given. The key pair comes first.
  void set_key_pair(KeyPair pair);
  void set_client_authorities(std::vector<Certificate> authorities);

  std::shared_ptr<const Loaded> current() const { return current_.get(); }

 private:
  void publish(KeyPair pair, std::vector<Certificate> authorities) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  KeyPair pair_ ABSL_GUARDED_BY(mutex_);
  std::vector<Certificate> authorities_ ABSL_GUARDED_BY(mutex_);
  Guarded<std::shared_ptr<const Loaded>> current_;
};

/// The certificates that a client sent, its own first, as PEM; empty if it sent none.
std::string peer_chain_of(const SSL& connection);

}  // namespace kslate::net
