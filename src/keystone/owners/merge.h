#pragma once

#include "keystone/record.h"

namespace kslate::keystone {

/// Where a merge happens.
struct ForgeSettings {
  /// `git`, or `github`, which has the other members.
  std::string kind = "git";
  std::string api;
  std::string repository;
  /// Empty for the first that the repository allows.
  std::string method;
  std::optional<int64_t> pull;
  /// The token may merge a pull request that the target's rules block.
  bool bypasses_rules = false;

  static void members(auto& self, auto&& visit) {
    visit("kind", self.kind);
    visit("api", self.api);
    visit("repository", self.repository);
    visit("method", self.method);
    visit("pull", self.pull);
    visit("bypass_rules", self.bypasses_rules);
  }
};

struct MergeOutcome {
  /// `merged` or `failed`; empty until there is one.
  std::string outcome;
  std::string commit;
  std::string merge_commit;
  std::string reason;

  static void members(auto& self, auto&& visit) {
    visit("outcome", self.outcome);
    visit("commit", self.commit);
    visit("merge_commit", self.merge_commit);
    visit("reason", self.reason);
  }
};

struct Merge : MergeOutcome {
  static Merge of(Record record) {
    return {
        record.decoded<MergeOutcome>("outcome").value_or(MergeOutcome()),
        from_json<std::optional<ForgeSettings>>(member(record.value("proposal"), "forge")).value_or(ForgeSettings()),
        false, std::move(record)};
  }

  /// As last proposed.
  ForgeSettings forge;
  /// A process is working on it.
  bool is_under_way = false;
  Record record;
};

}  // namespace kslate::keystone
