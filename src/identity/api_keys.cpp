#include "identity/api_keys.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "base/crypto.h"
#include "base/text.h"

namespace kslate {
namespace {

/// Rejects unknown keys without quoting them, since a typo can put a token where a key belongs.
void allow_only_quietly(const Node& node, std::initializer_list<std::string_view> keys, std::string_view advice) {
  if (node.kind != Node::Kind::kMap) node.fail(advice);
  for (const Node& entry : node.entries()) {
    if (std::ranges::find(keys, entry.key) == keys.end()) entry.fail(fmt::format("unknown key; {}", advice));
  }
}

std::string read_hash(const Node& entry) {
  const Node* token = entry.find("token");
  const Node* hash = entry.find("sha256");
  if ((token == nullptr) == (hash == nullptr)) entry.fail("a key needs either 'token' or 'sha256', and not both");
  if (token != nullptr) {
    const std::string& text = token->text();
    if (text.empty() || !is_plain_text(text) || text.front() == ' ' || text.back() == ' ') {
      token->fail("a token must be one line of text, with no space at either end");
    }
    return sha256_hex(text);
  }
  std::string hex = absl::AsciiStrToLower(hash->text());
  if (hex.size() != 64 || !std::ranges::all_of(hex, absl::ascii_isxdigit)) hash->fail("sha256 must be 64 hex digits");
  return hex;
}

}  // namespace

std::string_view key_name_fault(std::string_view name) {
  if (name.find('*') != std::string_view::npos) return "a key's name cannot contain '*'";
  if (!is_identity_name(name)) return "a key's name must be one line of 1 to 256 bytes";
  if (name.starts_with("apikey:")) return "leave 'apikey:' out of a key's name: it is added for you";
  return {};
}

size_t ApiKeys::load(const std::vector<SourceFile>& files) {
  auto keys = std::make_shared<ByHash>();
  for (const SourceFile& file : files) {
    const auto documents = parse_yaml(file);
    if (documents.empty()) throw ConfigError(file.name + ":1: the file is empty; for no keys, write `keys: []`");
    for (const Node& document : documents) {
      allow_only_quietly(document, {"keys"}, "a keys file holds one list, under 'keys'");
      const Node* list = document.find("keys");
      if (list == nullptr) continue;
      for (const Node& entry : list->items()) {
        allow_only_quietly(entry, {"name", "token", "sha256", "agents"},
                           "an entry has 'name', 'token' or 'sha256', and perhaps 'agents'");
        const Node& name = entry.at("name");
        if (const auto fault = key_name_fault(name.text()); !fault.empty()) name.fail(fault);
        const Node* agents = entry.find("agents");
        const auto [first, is_new] = keys->emplace(
            read_hash(entry),
            Key{std::make_shared<Principal>(Principal{"apikey:" + name.text()}), agents != nullptr && agents->flag()});
        if (!is_new) entry.fail(fmt::format("this token already belongs to {}", first->second.who->identity));
      }
    }
  }
  keys_.set(keys);
  return keys->size();
}

std::optional<Verdict> ApiKeys::identify(const Credential& credential) {
  const auto keys = keys_.get();
  if (!keys || credential.bearer_token.empty()) return Verdict();
  const std::string_view token = credential.bearer_token;
  if (const auto found = keys->find(sha256_hex(token)); found != keys->end()) return Verdict{found->second.who};
  const size_t slash = token.rfind('/');
  if (slash == std::string_view::npos || !is_name(token.substr(slash + 1))) return Verdict();
  const auto found = keys->find(sha256_hex(token.substr(0, slash)));
  if (found == keys->end()) return Verdict();
  if (!found->second.names_agents) return declined("this key may not name agents; give its entry `agents: true`");
  return Verdict{
      std::make_shared<Principal>(Principal{found->second.who->identity + std::string(token.substr(slash))})};
}

}  // namespace kslate
