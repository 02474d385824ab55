#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace kslate {

using Duration = std::chrono::microseconds;
using Timestamp = std::chrono::sys_time<Duration>;

Timestamp system_now();
/// Time since the machine started, sleep included. Setting the wall clock does not move it.
Duration system_uptime();

/// A store's source of time, which tests can replace. Both functions are safe to call from any thread.
struct Clock {
  Timestamp (*wall)() = system_now;
  Duration (*uptime)() = system_uptime;
};

/// A reading of a store's clock. Deadlines are kept in its steady time, which ignores steps of the wall clock.
struct Moment {
  Timestamp now;
  /// How far steady time is ahead of the wall clock. It is zero until that clock steps.
  Duration lead{};

  Timestamp wall() const { return now - lead; }
  /// A deadline as the wall clock will show it.
  std::optional<Timestamp> on_wall(std::optional<Timestamp> deadline) const {
    return deadline ? std::optional(*deadline - lead) : std::nullopt;
  }
};

/// RFC 3339 in UTC with microseconds.
std::string format_time(Timestamp time);
std::optional<Timestamp> parse_time(std::string_view text);

/// Reads `600s`, `1h30m`, `30d`, `1d12h` or a bare number of seconds: at least zero and at most 100 years.
std::optional<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);

}  // namespace kslate
