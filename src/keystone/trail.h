#pragma once

#include "keystone/session.h"
#include "rules/chain.h"

namespace kslate::keystone {

/// The applied rows of some owners' stores, checked, and joined by their citations.
class Trail {
 public:
  /// Of a row's value, only the short texts are kept.
  struct Step {
    Row row;
    std::string digest;
    std::string_view owner;
    Json texts;
  };

  /// Returns how many rows the owner has, refusals included.
  int64_t load(Session& session, const Owner& owner);

  /// By digest.
  const std::map<std::string, Step>& steps() const { return steps_; }
  /// Null if no loaded store has it.
  const Step* find(const Citation& citation) const;

  /// The first row of each record that cites this one, directly or through others, oldest first.
  std::vector<const Step*> citing(const std::string& record) const;

 private:
  std::map<std::string, Step> steps_;
};

}  // namespace kslate::keystone
