#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "api/call.h"
#include "store/store.h"

namespace kslate {

/// Takes the pieces of a streamed answer.
using Sink = std::function<void(std::string_view)>;

/// Makes calls, one at a time. A refusal is a Reply; getting no answer is a std::runtime_error.
class Client {
 public:
  virtual ~Client() = default;
  /// A streamed answer goes to `sink`, which such a call must have.
  virtual Reply send(const Call& call, const Sink& sink) = 0;
};

/// How a client proves who it is, and whom it trusts. Each may be empty. Files are read for each call, as they rotate.
struct ClientCredentials {
  std::string token;
  /// Outranks `token`.
  std::string token_file;
  std::string ca_file;
  std::string certificate_file;
  /// The certificate's own file if empty.
  std::string key_file;
};

/// Throws if a file of the credentials cannot be used.
std::unique_ptr<Client> http_client(std::string server_url, ClientCredentials credentials);

/// Reads a store with no gateway, and with no limit of scope.
std::unique_ptr<Client> store_client(std::unique_ptr<Store> store);

}  // namespace kslate
