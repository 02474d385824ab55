#pragma once

#include <string>
#include <string_view>
#include <vector>

// Ed25519 keys and signatures, in the text forms of C2SP's signed notes. A file of keys has one on each line. Bad input
// is a std::runtime_error that quotes no key.
namespace kslate {

class PublicKey {
 public:
  /// Reads a file's text, which must have at least one key. `file` names it in messages.
  static std::vector<PublicKey> read(std::string_view text, std::string_view file);

  std::string line() const;
  /// The name and the id, which tell people one key from another.
  std::string label() const;
  /// Whether `signature_line` is this key's signature of `text`.
  bool has_signed(std::string_view text, std::string_view signature_line) const;

 private:
  friend class SigningKey;
  PublicKey(std::string name, std::string bytes) : name_(std::move(name)), bytes_(std::move(bytes)) {}
  std::string id() const;
  std::string signature_opening() const;

  std::string name_;
  std::string bytes_;
};

class SigningKey {
 public:
  static SigningKey generate();
  /// Reads a file's text, which must have at least one key. `file` names it in messages.
  static std::vector<SigningKey> read(std::string_view text, std::string_view file);

  std::string line() const;
  const PublicKey& public_key() const { return public_; }
  std::string signature_line(std::string_view text) const;

 private:
  SigningKey(std::string name, std::string seed);

  std::string seed_;
  PublicKey public_;
};

/// The text as a note that each of the keys has signed; with no keys, the text alone.
std::string signed_note(std::string_view text, const std::vector<SigningKey>& keys);

}  // namespace kslate
