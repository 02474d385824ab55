#include "net/http.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <curl/curl.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>

#include "base/file.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace kslate::net {
namespace {

const SharedLibrary& libcurl() {
  static const SharedLibrary library("libcurl.so.4");
  return library;
}
#define LIBCURL(name) KSLATE_FUNCTION_IN(libcurl, name)

constexpr long kConnectSeconds = 10;
constexpr size_t kTokenBytes = 32 << 10;

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;
using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

HeaderList header_list(const Request& request) {
  HeaderList headers(nullptr, LIBCURL(curl_slist_free_all));
  for (const auto& [name, value] : request.headers) {
    if (value.empty()) continue;
    if (!is_plain_text(value)) {
      throw std::runtime_error(
          fmt::format("the {} header cannot hold a line break or another control character", name));
    }
    headers.reset(LIBCURL(curl_slist_append)(headers.release(), fmt::format("{}: {}", name, value).c_str()));
  }
  return headers;
}

void set_pem(CURL* curl, CURLoption option, const std::string& text) {
  curl_blob blob{const_cast<char*>(text.data()), text.size(), CURL_BLOB_COPY};
  if (!text.empty()) LIBCURL(curl_easy_setopt)(curl, option, &blob);
}

/// The packaged libcurl knows only Debian's place for the system's authorities.
void trust_system_authorities(CURL* curl) {
  static constexpr std::array kBundles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                       "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
  static const auto bundle = std::ranges::find_if(kBundles, [](const char* path) { return access(path, R_OK) == 0; });
  if (bundle != kBundles.end()) LIBCURL(curl_easy_setopt)(curl, CURLOPT_CAINFO, *bundle);
}

void set_tls(CURL* curl, const ClientTls& tls) {
  if (tls.authorities.empty()) trust_system_authorities(curl);
  set_pem(curl, CURLOPT_CAINFO_BLOB, tls.authorities);
  set_pem(curl, CURLOPT_SSLCERT_BLOB, tls.certificate);
  set_pem(curl, CURLOPT_SSLKEY_BLOB, tls.key);
  if (!tls.authorities.empty()) LIBCURL(curl_easy_setopt)(curl, CURLOPT_CAPATH, nullptr);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_SSL_VERIFYPEER, tls.verifies_server ? 1L : 0L);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_SSL_VERIFYHOST, tls.verifies_server ? 2L : 0L);
}

/// One request under way.
class Transfer {
 public:
  Transfer(CURL* curl, const Request& request) : curl_(curl), request_(request) {
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_ERRORBUFFER, cause_.data());
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_WRITEFUNCTION, &take);
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_WRITEDATA, this);
    if (!request.wanted) return;
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_SOCKOPTFUNCTION, &note_socket);
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_SOCKOPTDATA, this);
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_NOPROGRESS, 0L);
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_XFERINFOFUNCTION, &check);
    LIBCURL(curl_easy_setopt)(curl, CURLOPT_XFERINFODATA, this);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { LIBCURL(curl_easy_reset)(curl_); }

  Response run() {
    const CURLcode result = LIBCURL(curl_easy_perform)(curl_);
    if (failure_) std::rethrow_exception(failure_);
    if (result == CURLE_OK) return {status(), std::move(body_), location()};
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CONNECT_ERROR ||
        result == CURLE_SSL_CERTPROBLEM) {
      throw NoAnswer(printable(cause_.data()), NoAnswer::kTlsFailed);
    }
    const auto stage = number(CURLINFO_REQUEST_SIZE) > 0 ? NoAnswer::kSent : NoAnswer::kUnsent;
    throw NoAnswer(LIBCURL(curl_easy_strerror)(result), streams() ? NoAnswer::kStreaming : stage);
  }

 private:
  long number(CURLINFO what) const {
    long value = 0;
    LIBCURL(curl_easy_getinfo)(curl_, what, &value);
    return value;
  }
  std::string location() const {
    const char* url = nullptr;
    LIBCURL(curl_easy_getinfo)(curl_, CURLINFO_REDIRECT_URL, &url);
    return url != nullptr ? url : "";
  }
  int status() const { return static_cast<int>(number(CURLINFO_RESPONSE_CODE)); }
  bool streams() const { return request_.sink && status() == 200; }

  static size_t take(char* bytes, size_t /*one*/, size_t count, Transfer* self) try {
    if (self->streams()) {
      self->request_.sink({bytes, count});
    } else if (self->body_.append(bytes, count).size() > self->request_.max_bytes) {
      throw NoAnswer(fmt::format("the answer is longer than {} bytes", self->request_.max_bytes), NoAnswer::kSent);
    }
    return count;
  } catch (...) {
    self->failure_ = std::current_exception();
    return 0;
  }

  static int note_socket(Transfer* self, curl_socket_t opened, curlsocktype /*purpose*/) {
    self->socket_ = opened;
    return CURL_SOCKOPT_OK;
  }

  static int check(Transfer* self, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                   curl_off_t /*sent*/) {
    if (self->request_.wanted()) return 0;
    if (self->request_.last_answer == Duration::zero()) return 1;
    const auto now = std::chrono::steady_clock::now();
    if (!self->give_up_at_) {
      shutdown(self->socket_, SHUT_WR);
      self->give_up_at_ = now + self->request_.last_answer;
    }
    return now > *self->give_up_at_ ? 1 : 0;
  }

  CURL* curl_;
  const Request& request_;
  std::string body_;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  std::exception_ptr failure_;
  curl_socket_t socket_ = CURL_SOCKET_BAD;
  std::optional<std::chrono::steady_clock::time_point> give_up_at_;
};

}  // namespace

HttpSession::HttpSession() : curl_(LIBCURL(curl_easy_init)(), LIBCURL(curl_easy_cleanup)) {}

Response HttpSession::send(const Request& request) {
  const HeaderList headers = header_list(request);
  CURL* curl = curl_.get();
  Transfer transfer(curl, request);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_URL, request.url.c_str());
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  // `.` and `..` are ids like any other.
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_PATH_AS_IS, 1L);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_TIMEOUT_MS,
                            static_cast<long>(request.timeout / std::chrono::milliseconds(1)));
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_LOW_SPEED_LIMIT, request.silence.count() > 0 ? 1L : 0L);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.silence.count()));
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_TCP_KEEPALIVE, 1L);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_NOSIGNAL, 1L);
  // No proxy can reach this machine's loopback.
  if (is_loopback(request.url)) LIBCURL(curl_easy_setopt)(curl, CURLOPT_PROXY, "");
  set_tls(curl, request.tls);
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_HTTPHEADER, headers.get());
  LIBCURL(curl_easy_setopt)(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method != "GET") LIBCURL(curl_easy_setopt)(curl, CURLOPT_POSTFIELDS, request.body.c_str());
  // libcurl sends a request again if a reused connection closes unanswered.
  if (!request.repeatable) LIBCURL(curl_easy_setopt)(curl, CURLOPT_FRESH_CONNECT, 1L);
  return transfer.run();
}

std::string url_escaped(std::string_view text) {
  if (text.empty()) return "";
  return CurlText(LIBCURL(curl_easy_escape)(nullptr, text.data(), static_cast<int>(text.size())), LIBCURL(curl_free))
      .get();
}

bool is_loopback(const std::string& url) {
  static const RE2 loopback(R"(https?://(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?(/.*)?)");
  return RE2::FullMatch(url, loopback);
}

std::string bearer(const std::string& token) { return token.empty() ? "" : "Bearer " + token; }

std::string_view bearer_token(std::string_view authorization) {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({authorization.data(), authorization.size()}, kScheme)) return {};
  return authorization.substr(std::min(authorization.find_first_not_of(' ', kScheme.size()), authorization.size()));
}

std::string read_token(const std::string& path) {
  std::string token(without_bom(read_file(path, kTokenBytes)));
  absl::StripAsciiWhitespace(&token);
  if (token.empty() || !is_plain_text(token)) {
    throw std::runtime_error(fmt::format("{} must hold one token, on one line, in UTF-8", path));
  }
  return token;
}

}  // namespace kslate::net
