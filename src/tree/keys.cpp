#include "tree/keys.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <memory>
#include <stdexcept>

#include "base/text.h"
#include "tree/encoding.h"

namespace kslate {
namespace {

constexpr std::string_view kPrivateOpening = "PRIVATE+KEY+";
/// The byte that names Ed25519 in a key.
constexpr std::string_view kAlgorithm = "\1";
constexpr size_t kKeyBytes = 32;
constexpr size_t kIdBytes = 4;
constexpr size_t kSignatureBytes = 64;

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

const unsigned char* input(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
unsigned char* output(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

void require(bool worked) {
  if (!worked) throw std::runtime_error("OpenSSL could not use an Ed25519 key");
}

Key private_key(std::string_view seed) {
  Key key(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, input(seed), seed.size()), EVP_PKEY_free);
  require(key != nullptr);
  return key;
}

std::string public_bytes(std::string_view seed) {
  std::string bytes(kKeyBytes, '\0');
  size_t size = bytes.size();
  require(EVP_PKEY_get_raw_public_key(private_key(seed).get(), output(bytes), &size) == 1);
  return bytes;
}

/// Calls `take(name, bytes)` for the line of each key, which is `opening` and then NAME+ID+KEY. `take` returns that
/// key's line as it should be.
void read_keys(std::string_view text, std::string_view file, std::string_view opening, const auto& take) {
  const char* kind = opening.empty() ? "public key" : "signing key";
  bool has_any = false;
  for (int number = 0; const std::string& line : trimmed_lines(text, file)) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    if (opening.empty() && line.starts_with(kPrivateOpening))
      throw std::runtime_error(fmt::format("{} holds a private key; keep it secret, and give the public one", file));
    std::vector<std::string> parts =
        absl::StrSplit(line.substr(line.starts_with(opening) ? opening.size() : 0), absl::MaxSplits('+', 2));
    parts.resize(3);
    const std::string bytes = from_base64(parts[2]).value_or("");
    const bool has_name = !parts[0].empty() && is_plain_text(parts[0]) && parts[0].find(' ') == std::string::npos;
    if (!has_name || bytes.size() != kAlgorithm.size() + kKeyBytes ||
        take(parts[0], bytes.substr(kAlgorithm.size())) != line) {
      throw std::runtime_error(fmt::format("{}:{}: this is not a {}, or it is damaged", file, number, kind));
    }
    has_any = true;
  }
  if (!has_any) throw std::runtime_error(fmt::format("{} has no {}", file, kind));
}

}  // namespace

std::vector<PublicKey> PublicKey::read(std::string_view text, std::string_view file) {
  std::vector<PublicKey> keys;
  read_keys(text, file, "", [&](const std::string& name, const std::string& bytes) {
    return keys.emplace_back(PublicKey(name, bytes)).line();
  });
  return keys;
}

std::string PublicKey::id() const { return {sha256({name_, "\n", kAlgorithm, bytes_}).data(), kIdBytes}; }

std::string PublicKey::label() const { return name_ + '+' + absl::BytesToHexString(id()); }

std::string PublicKey::line() const { return label() + '+' + to_base64(std::string(kAlgorithm) + bytes_); }

std::string PublicKey::signature_opening() const { return fmt::format("— {} ", name_); }

bool PublicKey::has_signed(std::string_view text, std::string_view signature_line) const {
  const std::string opening = signature_opening();
  if (!signature_line.starts_with(opening)) return false;
  const std::string bytes = from_base64(signature_line.substr(opening.size())).value_or("");
  if (bytes.size() != kIdBytes + kSignatureBytes || !bytes.starts_with(id())) return false;
  const Key key(EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, input(bytes_), bytes_.size()), EVP_PKEY_free);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  require(key != nullptr && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1);
  return EVP_DigestVerify(context.get(), input(bytes) + kIdBytes, kSignatureBytes, input(text), text.size()) == 1;
}

SigningKey::SigningKey(std::string name, std::string seed)
    : seed_(std::move(seed)), public_(std::move(name), public_bytes(seed_)) {}

SigningKey SigningKey::generate() { return {"kslate", absl::HexStringToBytes(random_hex(kKeyBytes))}; }

std::vector<SigningKey> SigningKey::read(std::string_view text, std::string_view file) {
  std::vector<SigningKey> keys;
  read_keys(text, file, kPrivateOpening, [&](const std::string& name, const std::string& seed) {
    return keys.emplace_back(SigningKey(name, seed)).line();
  });
  return keys;
}

std::string SigningKey::line() const {
  return fmt::format("{}{}+{}", kPrivateOpening, public_.label(), to_base64(std::string(kAlgorithm) + seed_));
}

std::string SigningKey::signature_line(std::string_view text) const {
  const Key key = private_key(seed_);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(kSignatureBytes, '\0');
  size_t size = signature.size();
  require(EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
          EVP_DigestSign(context.get(), output(signature), &size, input(text), text.size()) == 1);
  return public_.signature_opening() + to_base64(public_.id() + signature);
}

std::string signed_note(std::string_view text, const std::vector<SigningKey>& keys) {
  std::string note(text);
  if (!keys.empty()) note += '\n';
  for (const SigningKey& key : keys) note += key.signature_line(text) + '\n';
  return note;
}

}  // namespace kslate
