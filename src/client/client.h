#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "api/call.h"
#include "policy/policy.h"
#include "store/store.h"

namespace kslate {

/// Takes the pieces of a streamed answer.
using Sink = std::function<void(std::string_view)>;

/// A refusal, as a gateway sent it.
struct Refused : std::exception {
  explicit Refused(Json refusal) : body(std::move(refusal)) {}
  const char* what() const noexcept override { return message.c_str(); }

  Json body;
  std::string message{body.text("message")};
};

/// Makes calls, one at a time. A refusal is a Reply; getting no answer is a std::runtime_error.
class Client {
 public:
  virtual ~Client() = default;
  /// A streamed answer goes to `sink`, which such a call must have.
  virtual Reply send(const Call& call, const Sink& sink) = 0;

  /// The body of the answer. Throws Refused.
  Json ask(const Call& call, const Sink& sink = {}) {
    Reply reply = send(call, sink);
    if (reply.refused()) throw Refused(std::move(reply.body));
    return std::move(reply.body);
  }

  /// Visits the items of a paged answer's list, page after page. Throws Refused.
  void for_each(Call call, std::string_view list, const std::function<void(const Json&)>& visit) {
    do {
      const Json page = ask(call);
      for (const Json& item : page.at(list).as_array()) visit(item);
      call.query["cursor"] = page.text("next");
    } while (!call.query["cursor"].empty());
  }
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

/// KSLATE_APIKEY, KSLATE_TOKEN_FILE, KSLATE_CA, KSLATE_CERT and KSLATE_KEY.
ClientCredentials credentials_from_environment();

/// Throws if a file of the credentials cannot be used.
std::unique_ptr<Client> http_client(std::string server_url, ClientCredentials credentials);

/// Reads a store with no gateway, and with no limit of scope.
std::unique_ptr<Client> store_client(std::unique_ptr<Store> store);

/// Reads and writes a store with no gateway, as `who`, under a policy that it installs first.
std::unique_ptr<Client> store_client(std::unique_ptr<Store> store, Principal who,
                                     const std::vector<PolicyClass>& policy);

}  // namespace kslate
