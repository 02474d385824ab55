#include "base/time.h"

#include <absl/strings/numbers.h>
#include <absl/time/time.h>
#include <fmt/compile.h>

#include <ctime>

namespace kslate {

using namespace std::chrono;

Timestamp system_now() { return floor<Duration>(system_clock::now()); }

Duration system_uptime() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return floor<Duration>(seconds(time.tv_sec) + nanoseconds(time.tv_nsec));
}

std::string format_time(Timestamp time) {
  const auto midnight = floor<days>(time);
  const year_month_day date(midnight);
  const hh_mm_ss clock(time - midnight);
  std::string text = fmt::format(FMT_COMPILE("{:04}-00-00T00:00:00.000000Z"), int(date.year()));
  // Every row and every field that is read has a time, and a formatter is slow to pad numbers.
  const auto put = [&](ptrdiff_t from_end, int64_t number) {
    for (auto digit = text.end() - from_end; number > 0; number /= 10) *--digit = static_cast<char>('0' + number % 10);
  };
  put(1, clock.subseconds().count());
  put(8, clock.seconds().count());
  put(11, clock.minutes().count());
  put(14, clock.hours().count());
  put(17, unsigned(date.day()));
  put(20, unsigned(date.month()));
  return text;
}

std::optional<Timestamp> parse_time(std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, std::string(text), &time, nullptr)) return std::nullopt;
  // The library also takes any year and `infinite-past`, on which sums and `format_time` would overflow.
  if (absl::AbsDuration(time - absl::UnixEpoch()) > absl::Hours(24 * 365) * 20'000) return std::nullopt;
  return Timestamp(Duration(absl::ToUnixMicros(time)));
}

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr auto kLongest = absl::Hours(24 * 365 * 100);
  constexpr std::string_view kNumber = "0123456789.";
  absl::Duration whole_days;
  absl::Duration rest;
  const size_t unit = text.find_first_not_of(kNumber);
  if (text.empty() || unit == 0) return std::nullopt;
  if (unit != std::string_view::npos && text[unit] == 'd') {
    if (!absl::ParseDuration(std::string(text.substr(0, unit)) + "h", &whole_days)) return std::nullopt;
    whole_days *= 24;
    text.remove_prefix(unit + 1);
  }
  const std::string spelled = std::string(text) + (unit == std::string_view::npos ? "s" : "");
  if (!text.empty() && !absl::ParseDuration(spelled, &rest)) return std::nullopt;
  if (rest < absl::ZeroDuration() || whole_days + rest > kLongest) return std::nullopt;
  return Duration(absl::ToInt64Microseconds(whole_days + rest));
}

std::string format_duration(Duration duration) { return absl::FormatDuration(absl::FromChrono(duration)); }

}  // namespace kslate
