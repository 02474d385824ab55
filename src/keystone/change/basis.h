#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kslate::keystone {

/// What an approver was looking at: named parts, as `name=value,…`.
class Basis {
 public:
  /// A part that stands for these digests.
  Basis& add(std::string_view name, std::string_view digests);
  Basis& add_commit(std::string_view name, std::string_view commit);

  std::string text() const;
  /// Throws STALE_BASIS, which names the parts that differ from `seen`. `since` says when that was.
  void require_same(const std::string& seen, std::string_view since) const;

 private:
  std::vector<std::string> parts_;
};

}  // namespace kslate::keystone
