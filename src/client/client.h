#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "api/call.h"
#include "api/reply.h"
#include "base/time.h"

namespace kslate {

/// Takes the pieces of a streamed answer.
using Sink = std::function<void(std::string_view)>;

/// Makes calls, one at a time. A refusal is a Reply; getting no answer is a std::runtime_error.
class Client {
 public:
  virtual ~Client() = default;
  /// A streamed answer goes to `sink`, which such a call must have.
  virtual Reply send(const Call& call, const Sink& sink) = 0;

  /// Sends a call and returns its answer, which is null if there is no work. Throws the refusal.
  Json ask(const Call& call, const Sink& sink = {});

  /// Visits the pages of a paged answer, until `visit` returns false. It may change the call for the next page.
  void for_each_page(Call& call, const std::function<bool(const Json& page)>& visit);
  /// Visits the items of a paged answer's list: all of them, or the first `limit`. Returns the last page.
  Json for_each(Call call, std::string_view list, const std::function<void(const Json&)>& visit,
                std::optional<int64_t> limit = {});
};

/// How a client proves who it is, and whom it trusts. Each may be empty. Files are read for each call, as they rotate.
struct ClientCredentials {
  std::string token;
  /// Takes precedence over `token`.
  std::string token_file;
  std::string ca_file;
  std::string certificate_file;
  /// If empty, the key is read from `certificate_file`.
  std::string key_file;
};

/// KSLATE_APIKEY, KSLATE_TOKEN_FILE, KSLATE_CA, KSLATE_CERT and KSLATE_KEY.
ClientCredentials credentials_from_environment();

/// A client of the gateway at `server_url`. Throws if a file of the credentials cannot be used. `timeout` limits
/// each call, unless it is zero.
std::unique_ptr<Client> http_client(std::string server_url, ClientCredentials credentials, Duration timeout = {});

}  // namespace kslate
