#include "base/crypto.h"

#include <absl/strings/escaping.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <memory>
#include <stdexcept>

namespace kslate {

Hash sha256(std::initializer_list<std::string_view> parts) {
  // Looking the algorithm up and allocating a context each cost more than hashing a row.
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  thread_local const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  Hash hash{};
  bool works = EVP_DigestInit_ex2(context.get(), algorithm, nullptr) == 1;
  for (const std::string_view part : parts)
    works = works && EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1;
  if (!works || EVP_DigestFinal_ex(context.get(), reinterpret_cast<unsigned char*>(hash.data()), nullptr) != 1)
    throw std::runtime_error("OpenSSL could not compute SHA-256");
  return hash;
}

std::string sha256_hex(std::string_view bytes) {
  const Hash hash = sha256({bytes});
  return absl::BytesToHexString({hash.data(), hash.size()});
}

std::string digest_of(std::string_view bytes) { return "sha256:" + sha256_hex(bytes); }

std::string random_hex(size_t byte_count) {
  // One draw from OpenSSL serves many salts.
  thread_local std::array<unsigned char, 1024> pool;
  thread_local size_t left = 0;
  if (byte_count > pool.size()) throw std::length_error("too many random bytes asked for at once");
  if (left < byte_count) {
    if (RAND_bytes(pool.data(), pool.size()) != 1) throw std::runtime_error("OpenSSL has no random bytes");
    left = pool.size();
  }
  left -= byte_count;
  return absl::BytesToHexString({reinterpret_cast<const char*>(pool.data()) + left, byte_count});
}

}  // namespace kslate
