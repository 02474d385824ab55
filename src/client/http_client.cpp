#include <absl/strings/ascii.h>

#include <fmt/format.h>

#include "base/address.h"
#include "base/environment.h"
#include "base/text.h"
#include "client/client.h"
#include "net/http.h"
#include "net/pem.h"
#include "rest/replies.h"
#include "rest/routes.h"

namespace kslate {
namespace {

constexpr std::chrono::seconds kSilence{300};
/// How long a cancelled write still waits for its answer, so that the sender can learn whether it applied.
constexpr std::chrono::seconds kLastAnswer{3};

/// What the credentials' files hold.
struct Proof {
  std::string token;
  net::ClientTls tls;
};

Proof read_proof(const ClientCredentials& from) {
  Proof proof{from.token_file.empty() ? from.token : net::read_token(from.token_file),
              {net::read_authorities(from.ca_file)}};
  if (from.certificate_file.empty()) return proof;
  const std::string& key_file = from.key_file.empty() ? from.certificate_file : from.key_file;
  const net::KeyPair pair = net::parse_key_pair(from.certificate_file, net::read_pem_file(from.certificate_file),
                                                key_file, net::read_pem_file(key_file));
  proof.tls.certificate = net::to_pem(pair.chain);
  proof.tls.key = net::to_pem(pair.key);
  return proof;
}

class HttpClient final : public Client {
 public:
  HttpClient(std::string server_url, ClientCredentials credentials, Duration timeout)
      : server_(without_closing_slashes(std::move(server_url))),
        timeout_(timeout),
        credentials_(std::move(credentials)),
        proof_(read_proof(credentials_)) {}

  Reply send(const Call& call, const Sink& sink) override {
    const bool writes = call.op->writes();
    try {
      const net::Response response = session_.send(request_for(call, sink));
      return sink && response.status == 200 ? Reply() : reply_from(response);
    } catch (const net::NoAnswer& error) {
      if (!writes || error.stage < net::NoAnswer::kSent) throw std::runtime_error(advice_on(error));
      return reply_of(
          {Code::kOutcomeUnknown,
           fmt::format("{} took the write and gave no answer ({}); it may have applied", server_, error.what())});
    }
  }

 private:
  net::Request request_for(const Call& call, const Sink& sink) {
    try {
      proof_ = read_proof(credentials_);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): in mid-rotation, the last ones stand.
    }
    const Operation& operation = *call.op;
    return {.method = std::string(operation.method),
            .url = server_ + rest::target_of(call),
            .headers = {{"Authorization", net::bearer(proof_.token)},
                        {std::string(rest::kLabelHeader), call.label},
                        {std::string(rest::kIdempotencyHeader), call.idempotency_key},
                        {std::string(rest::kTraceHeader), is_plain_text(call.traceparent) ? call.traceparent : ""},
                        {std::string(rest::kCallerHeader), std::string(call.by_model ? rest::kModelCaller : "")},
                        {"Content-Type", "application/json"}},
            .body = operation.writes() ? compact(call.members) : "",
            .tls = proof_.tls,
            .timeout = timeout_,
            // A quiet watch sends less than a byte a second.
            .silence = operation.answering == Answering::kEvents ? std::chrono::seconds() : kSilence,
            .max_bytes = SIZE_MAX,
            .sink = sink,
            .wanted = call.is_wanted,
            .last_answer = operation.writes() ? kLastAnswer : std::chrono::seconds(),
            .repeatable = !operation.writes()};
  }

  std::string advice_on(const net::NoAnswer& error) const {
    if (error.stage == net::NoAnswer::kStreaming)
      return "the gateway broke off its answer, so the output is incomplete";
    if (error.stage == net::NoAnswer::kTlsFailed) {
      return fmt::format("TLS with {} failed: {}. --ca or KSLATE_CA names the authority of its certificate", server_,
                         error.what());
    }
    const bool may_want_tls = error.stage == net::NoAnswer::kSent && server_.starts_with("http://");
    return fmt::format("no answer from {}: {}. Is the gateway running there{}? --server or KSLATE_SERVER names another",
                       server_, error.what(), may_want_tls ? ", and does it want https://" : "");
  }

  Reply reply_from(const net::Response& response) const {
    try {
      return rest::reply_from(response.status, response.body);
    } catch (const JsonError&) {
      throw std::runtime_error(
          fmt::format("{} answered HTTP {} without JSON; is it a kslate gateway?", server_, response.status));
    }
  }

  std::string server_;
  Duration timeout_;
  ClientCredentials credentials_;
  Proof proof_;
  net::HttpSession session_;
};

}  // namespace

ClientCredentials credentials_from_environment() {
  return {std::string(absl::StripAsciiWhitespace(environment("KSLATE_APIKEY"))), environment("KSLATE_TOKEN_FILE"),
          environment("KSLATE_CA"), environment("KSLATE_CERT"), environment("KSLATE_KEY")};
}

std::unique_ptr<Client> http_client(std::string server_url, ClientCredentials credentials, Duration timeout) {
  // Messages name the server, so it must not be a store's URL or anything else that can hold a password.
  if (server_url.find_first_of("@?=") != std::string::npos) {
    throw std::runtime_error("name the gateway as http://HOST:PORT, with no password; --store takes a database's URL");
  }
  return std::make_unique<HttpClient>(std::move(server_url), std::move(credentials), timeout);
}

}  // namespace kslate
