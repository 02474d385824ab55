#include "net/pem.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/file.h"

namespace kslate::net {
namespace {

constexpr size_t kFileBytes = 8 << 20;

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

Bio reader_of(std::string_view text) {
  return {BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())), BIO_free};
}

/// Keeps OpenSSL from asking on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::string written_by(const auto& write) {
  const Bio memory(BIO_new(BIO_s_mem()), BIO_free);
  write(memory.get());
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &bytes);
  return {bytes, static_cast<size_t>(size)};
}

}  // namespace

std::vector<Certificate> parse_certificates(std::string_view name, std::string_view text) {
  const Bio source = reader_of(text);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(source.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  const bool at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  const std::string cause = openssl_cause();
  if (!at_end) throw std::runtime_error(fmt::format("{} holds a damaged certificate ({})", name, cause));
  if (certificates.empty()) {
    throw std::runtime_error(
        fmt::format("{} holds no certificate; it needs PEM, in ASCII or UTF-8, with a BEGIN CERTIFICATE line", name));
  }
  return certificates;
}

KeyPair parse_key_pair(std::string_view chain_name, std::string_view chain, std::string_view key_name,
                       std::string_view key) {
  KeyPair pair{parse_certificates(chain_name, chain),
               {PEM_read_bio_PrivateKey(reader_of(key).get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free}};
  const bool matches = pair.key && X509_check_private_key(pair.chain.front().get(), pair.key.get()) == 1;
  ERR_clear_error();
  if (!pair.key) {
    throw std::runtime_error(fmt::format("{} holds no private key in PEM, or an encrypted one", key_name));
  }
  if (!matches) {
    throw std::runtime_error(
        fmt::format("the key in {} does not match the first certificate in {}", key_name, chain_name));
  }
  return pair;
}

std::string to_pem(const X509& certificate) {
  return written_by([&](BIO* out) { PEM_write_bio_X509(out, &certificate); });
}

std::string to_pem(const std::vector<Certificate>& certificates) {
  std::string text;
  for (const Certificate& certificate : certificates) text += to_pem(*certificate);
  return text;
}

std::string to_pem(const PrivateKey& key) {
  return written_by([&](BIO* out) { PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
}

std::string read_pem_file(const std::string& path) { return read_file(path, kFileBytes); }

std::string read_authorities(const std::string& path) {
  return path.empty() ? "" : to_pem(parse_certificates(path, read_pem_file(path)));
}

std::string openssl_cause() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason == nullptr ? "no reason given" : reason;
}

}  // namespace kslate::net
