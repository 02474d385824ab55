#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

// Certificates and keys in PEM. A fault is a std::runtime_error that begins with `name`.
namespace kslate::net {

using Certificate = std::shared_ptr<X509>;
using PrivateKey = std::shared_ptr<EVP_PKEY>;

/// Parses the text's certificates, and skips anything else in it. Throws if there are none.
std::vector<Certificate> parse_certificates(std::string_view name, std::string_view text);

struct KeyPair {
  /// The certificates, with the key's own first.
  std::vector<Certificate> chain;
  PrivateKey key;
};

/// Throws unless the key belongs to the first certificate.
KeyPair parse_key_pair(std::string_view chain_name, std::string_view chain, std::string_view key_name,
                       std::string_view key);

std::string to_pem(const X509& certificate);
std::string to_pem(const std::vector<Certificate>& certificates);
std::string to_pem(const PrivateKey& key);

std::string read_pem_file(const std::string& path);
/// Reads and checks a file of certificates. An empty path gives an empty result.
std::string read_authorities(const std::string& path);

/// Takes OpenSSL's errors off this thread's queue, and gives the last one's reason.
std::string openssl_cause();

}  // namespace kslate::net
