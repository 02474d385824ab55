#pragma once

#include <string>
#include <vector>

#include "json/codec.h"

namespace kslate {

/// An order that keeps an identity, or one of its instances, from making calls. With `lifted`, it lets it back in.
struct Stop {
  static constexpr std::string_view kSchemaName = "Stop";

  std::string identity;
  /// Empty for the whole identity.
  std::string instance;
  bool lifted = false;
  std::string author;
  Timestamp at;
  std::string evidence;

  /// Whether it concerns that instance or label of that identity. An instance's parts are named `INSTANCE/PART`.
  bool covers(std::string_view its_identity, std::string_view name) const {
    return identity == its_identity && (instance.empty() || name == instance || name.starts_with(instance + '/'));
  }

  static void members(auto& self, auto&& visit) {
    visit("identity", always(self.identity));
    visit("instance", self.instance);
    visit("lifted", self.lifted);
    visit("author", always(self.author));
    visit("at", self.at);
    visit("evidence", always(self.evidence));
  }
};

}  // namespace kslate
