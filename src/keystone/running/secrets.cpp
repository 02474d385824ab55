#include "keystone/running/secrets.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "base/text.h"
#include "json/json.h"

namespace kslate::keystone {
namespace {

/// A shorter one would match ordinary text.
constexpr size_t kLeastBytes = 4;
/// For one line of a longer value, and for a value that only a command's words give away.
constexpr size_t kLeastPartBytes = 8;
constexpr size_t kLongBytes = 12;
constexpr const char* kMask = "(secret)";
constexpr const char* kMaskedNote = " # masked:";

bool is_secret_name(const std::string& name) {
  static const RE2 secret(
      "(?i)(KEYS?|TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|COOKIE|AUTHORIZATION|[-_]PWD|"
      "(^|[-_])(PASS|PW|PAT|AUTH|JWT|DSN|WEBHOOK))\\d*($|[-_])");
  static const RE2 harmless("(?i)^GIT_CONFIG_KEY_|[-_](FILE|PATH|DIR|SOCK|TYPE|METHOD|MODE|LIMIT)$");
  return RE2::PartialMatch(name, secret) && !RE2::PartialMatch(name, harmless);
}

}  // namespace

Secrets::Secrets(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables) {
  static const RE2 setting("(?i)true|false|none|null|auto|basic");
  for (const auto& [name, value] : variables) {
    if (is_secret_name(name) && !RE2::FullMatch(value, setting)) add(value, "${" + name + '}');
  }
  for (const auto& [name, value] : variables) add_passwords_in(value);
  const std::string words = fmt::to_string(fmt::join(command, " "));
  add_passwords_in(words);
  static const RE2 given(R"((?:(--[\w-]+)\s+|([\w-]+)=|(Bearer)\s+)['"]?([^\s'"$`;|&<>()-][^\s'";|&<>()]*))");
  std::array<std::string, 4> parts;
  for (re2::StringPiece rest(words);
       RE2::FindAndConsume(&rest, given, parts.data(), &parts[1], &parts[2], &parts[3]);) {
    if ((is_secret_name(parts[0] + parts[1]) || !parts[2].empty()) && parts[3].size() >= kLeastPartBytes)
      add(parts[3], kMask);
  }
}

void Secrets::add(const std::string& value, const std::string& mask) {
  const std::string whole(absl::StripAsciiWhitespace(value));
  if (whole.size() < kLeastBytes) return;
  masks_.emplace(whole, mask);
  // Hosts print their tools' output as JSON.
  const std::string quoted = compact(as_utf8(whole));
  masks_.emplace(quoted.substr(1, quoted.size() - 2), mask);
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(whole, absl::ByAnyChar("\r\n")))) {
    if (line.size() >= kLeastPartBytes) masks_.emplace(line, kMask);
  }
}

void Secrets::add_passwords_in(const std::string& text) {
  static const RE2 in_url(R"(://[^/:@\s]*:([^/@\s$][^/@\s]*)@)");
  std::string password;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, in_url, &password);) {
    // A short one is often a word too, as in postgres:postgres, so it is masked only in its place.
    if (password.size() >= 2 * kLeastPartBytes || password.find_first_of("0123456789") != std::string::npos)
      add(password, kMask);
    masks_.emplace(':' + password + '@', fmt::format(":{}@", kMask));
  }
}

std::string Secrets::masked(std::string_view text) const {
  return absl::StrReplaceAll({text.data(), text.size()}, masks_);
}

std::vector<std::string> Secrets::masked(std::vector<std::string> texts) const {
  for (std::string& text : texts) text = masked(text);
  return texts;
}

size_t Secrets::unfinished_in(std::string_view text) const {
  size_t longest = 0;
  for (const auto& [value, mask] : masks_) {
    for (size_t size = std::min(value.size() - 1, text.size()); size > longest; --size) {
      if (text.ends_with(std::string_view(value).substr(0, size))) longest = size;
    }
  }
  return longest;
}

Secrets Secrets::long_ones() const {
  Secrets kept = *this;
  std::erase_if(kept.masks_, [](const auto& entry) { return entry.first.size() < kLongBytes; });
  return kept;
}

std::vector<std::string> masked_commands(std::vector<std::string> commands) {
  for (std::string& command : commands) {
    const Secrets secrets({command});
    std::set<std::string> used;
    for (const auto& [value, mask] : secrets.masks()) {
      if (command.find(value) != std::string::npos) used.insert(mask);
    }
    if (!used.empty() && command.find(kMaskedNote) == std::string::npos)
      command = fmt::format("{}{} {}", secrets.masked(command), kMaskedNote, fmt::join(used, " "));
  }
  return commands;
}

std::string unmasked_command(const std::string& recorded, const std::vector<std::string>& typed) {
  const size_t note = recorded.find(kMaskedNote);
  if (note == std::string::npos) return recorded;
  std::map<std::string, std::string> values;
  for (const auto& [name, value] : own_environment()) {
    if (const std::string mask = "${" + name + '}'; recorded.find(mask, note) != std::string::npos)
      values[mask] = std::string(absl::StripAsciiWhitespace(value));
  }
  std::vector<std::string> candidates = typed;
  candidates.push_back(absl::StrReplaceAll(recorded.substr(0, note), values));
  for (const std::string& candidate : candidates) {
    if (candidate != recorded && masked_commands({candidate}).front() == recorded) return candidate;
  }
  throw std::runtime_error(
      "this check held a secret that is not at hand; review with it again, or have it read a variable: " + recorded);
}

}  // namespace kslate::keystone
