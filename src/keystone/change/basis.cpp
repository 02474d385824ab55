#include "keystone/change/basis.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/crypto.h"
#include "json/codec.h"
#include "model/refusal.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

constexpr size_t kPartDigits = 32;

std::string name_of_part(const std::string& part) { return part.substr(0, part.find('=')); }

}  // namespace

Basis& Basis::add(std::string_view name, std::string_view digests) {
  return add_commit(name, sha256_hex(digests).substr(0, kPartDigits));
}

Basis& Basis::add_commit(std::string_view name, std::string_view commit) {
  parts_.push_back(fmt::format("{}={}", name, commit.empty() ? "none" : commit));
  return *this;
}

std::string Basis::text() const { return fmt::to_string(fmt::join(parts_, ",")); }

void Basis::require_same(const std::string& seen, std::string_view since) const {
  const std::vector<std::string> declared = absl::StrSplit(seen, ',');
  if (!std::ranges::equal(declared, parts_, {}, name_of_part, name_of_part))
    throw terminal::UsageError("that is not a basis for this approval; `keystone show ID --json` has the one to give");
  std::vector<std::string> moved;
  for (size_t index = 0; index < parts_.size(); ++index) {
    if (declared[index] != parts_[index]) moved.push_back(name_of_part(parts_[index]));
  }
  if (moved.empty()) return;
  throw Refusal(Code::kStaleBasis,
                fmt::format("the basis is stale: the {} changed since {}; look again with `keystone vantage status`",
                            fmt::join(moved, " and the "), since),
                Json::object({{"changed", to_json(moved)}}));
}

}  // namespace kslate::keystone
