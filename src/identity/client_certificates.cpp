#include "identity/client_certificates.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/crypto.h"
#include "base/text.h"

namespace kslate {
namespace {

constexpr std::string_view kSpiffe = "spiffe://";
constexpr size_t kKeptChains = 1000;

std::string text_of(const ASN1_STRING* value) {
  unsigned char* bytes = nullptr;
  const int size = ASN1_STRING_to_UTF8(&bytes, value);
  std::string text(bytes, bytes + std::max(size, 0));
  OPENSSL_free(bytes);
  return text;
}

/// The last common name, which is the most specific; empty if there is none.
std::string common_name(const X509_NAME* name) {
  std::string found;
  for (int index = -1; (index = X509_NAME_get_index_by_NID(name, NID_commonName, index)) >= 0;) {
    found = text_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, index)));
  }
  return found;
}

/// The name that the certificate gives its subject; empty if it has no usable name.
std::string subject_of(const X509& certificate) {
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  std::string spiffe;
  std::string other;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME* name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type == GEN_URI && text_of(name->d.ia5).starts_with(kSpiffe)) {
      if (!spiffe.empty()) return "";
      spiffe = text_of(name->d.ia5);
    }
    if (name->type == GEN_DNS && other.empty()) other = text_of(name->d.ia5);
  }
  if (!spiffe.empty()) return spiffe;
  if (other.empty()) other = common_name(X509_get_subject_name(&certificate));
  // Authorities check a common name less than they check a SPIFFE id.
  return other.starts_with(kSpiffe) ? "" : other;
}

Json detail_of(const X509& certificate) {
  const ASN1_INTEGER* number = X509_get0_serialNumber(&certificate);
  const unsigned char* digits = ASN1_STRING_get0_data(number);
  return Json::object({{"issuer", printable(common_name(X509_get_issuer_name(&certificate)))},
                       {"serial", fmt::format("{:02x}", fmt::join(digits, digits + ASN1_STRING_length(number), ""))}});
}

Timestamp first_expiry(const STACK_OF(X509) * chain) {
  Timestamp first = Timestamp::max();
  for (int i = 0; i < sk_X509_num(chain); ++i) {
    tm parts{};
    ASN1_TIME_to_tm(X509_get0_notAfter(sk_X509_value(chain, i)), &parts);
    first = std::min(first, Timestamp(std::chrono::seconds(timegm(&parts))));
  }
  return first;
}

Verdict judge(X509_STORE& authorities, const std::vector<net::Certificate>& sent) {
  const std::shared_ptr<STACK_OF(X509)> untrusted(sk_X509_new_null(), [](auto* stack) { sk_X509_free(stack); });
  for (const net::Certificate& certificate : sent) sk_X509_push(untrusted.get(), certificate.get());
  const std::unique_ptr<X509_STORE_CTX, decltype(&X509_STORE_CTX_free)> check(X509_STORE_CTX_new(),
                                                                              X509_STORE_CTX_free);
  X509_STORE_CTX_init(check.get(), &authorities, sent.front().get(), untrusted.get());
  X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_CLIENT);
  // Level 2 refuses RSA under 2048 bits, and SHA-1.
  X509_VERIFY_PARAM_set_auth_level(X509_STORE_CTX_get0_param(check.get()), 2);
  if (X509_verify_cert(check.get()) != 1) {
    return declined(fmt::format("mtls: the client certificate is not accepted: {}",
                                X509_verify_cert_error_string(X509_STORE_CTX_get_error(check.get()))));
  }
  const std::string name = subject_of(*sent.front());
  if (!is_identity_name(name)) {
    return declined(
        "mtls: the client certificate needs one SPIFFE URI, DNS name or common name, of up to 256 bytes and with no *");
  }
  return {.who = std::make_shared<Principal>(
              Principal{"mtls:" + name, Strength::kIssuerDeclared, detail_of(*sent.front())}),
          .expires_at = first_expiry(X509_STORE_CTX_get0_chain(check.get()))};
}

}  // namespace

void ClientCertificates::trust(const std::vector<net::Certificate>& authorities) {
  const std::shared_ptr<X509_STORE> store(X509_STORE_new(), X509_STORE_free);
  // A listed intermediate is enough, and does not make its root trusted.
  X509_STORE_set_flags(store.get(), X509_V_FLAG_PARTIAL_CHAIN);
  for (const net::Certificate& authority : authorities) X509_STORE_add_cert(store.get(), authority.get());
  const Lock lock(mutex_);
  authorities_ = store;
  cache_.clear();
}

std::optional<Verdict> ClientCertificates::identify(const Credential& credential) {
  if (credential.peer_chain.empty()) {
    return credential.bearer_token.empty() ? declined("send a credential: a client certificate or a token") : Verdict();
  }
  const std::string hash = sha256_hex(credential.peer_chain);
  if (auto known = cache_.find(hash)) return known;
  const Lock lock(mutex_);
  Verdict verdict;
  try {
    verdict = judge_sent(net::parse_certificates("the handshake", credential.peer_chain));
  } catch (const std::runtime_error& error) {
    verdict = declined(fmt::format("mtls: {}", error.what()));
  }
  ERR_clear_error();
  cache_.keep(hash, verdict);
  return verdict;
}

Verdict ClientCertificates::judge_sent(std::vector<net::Certificate> sent) {
  const std::string own = net::to_pem(*sent.front());
  const bool has_issuers = X509_cmp(sent.back().get(), sent.front().get()) != 0;
  if (const auto known = chains_.find(own); !has_issuers && known != chains_.end()) sent = known->second;
  Verdict verdict = judge(*authorities_, sent);
  if (verdict.who && has_issuers) {
    if (chains_.size() >= kKeptChains) chains_.clear();
    chains_[own] = std::move(sent);
  }
  return verdict;
}

}  // namespace kslate
