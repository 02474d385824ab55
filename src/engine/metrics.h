#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/time.h"

namespace kslate {

/// The process's Prometheus metrics. Any thread may call it.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  /// `outcome` is OK or an error code.
  void count_request(std::string_view operation, std::string_view outcome, Duration taken);
  void count_batch(size_t writes);
  void count_expiry(std::string_view class_name, bool archived);
  void count_policy_reload(bool loaded);
  void add_connections(int change);
  void set_lapsed_leases(std::string_view class_name, int64_t count);

  /// The metrics in Prometheus's text format. The series of the classes that `may_name` rejects are summed, with no
  /// class.
  std::string text(const std::function<bool(std::string_view class_name)>& may_name) const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace kslate
