#include "store/sqlite/packed.h"

#include <algorithm>

#include "store/sqlite/packed_text.h"

namespace kslate::sqlite {
namespace {

constexpr size_t kUsualBytes = 192;
constexpr uint64_t kMoreFollows = 0x80;
/// Like `parse_time`'s, so that no sum of times overflows.
constexpr Duration kFurthestTime = std::chrono::years(20'000);

}  // namespace

Packer::Packer() {
  bytes_.reserve(kUsualBytes);
  bytes_.push_back(kMark);
}

void Packer::number(int64_t value) {
  // The sign goes to the lowest bit, and then seven bits go to a byte.
  uint64_t bits = static_cast<uint64_t>(value) << 1 ^ static_cast<uint64_t>(value >> 63);
  for (; bits >= kMoreFollows; bits >>= 7) bytes_.push_back(static_cast<char>(bits | kMoreFollows));
  bytes_.push_back(static_cast<char>(bits));
}

void Packer::time(Timestamp value) { number((value - std::exchange(last_time_, value)).count()); }

void Packer::counted(std::string_view bytes) {
  number(std::ssize(bytes));
  bytes_.append(bytes);
}

void Packer::text(std::string_view value) {
  const auto* const earlier = std::ranges::find(recent_, value);
  if (earlier != recent_.end()) return number(recent_.begin() - earlier - 1);
  recent_[texts_++ % kRecentTexts] = value;
  counted(pack_text(value));
}

void Packer::json(const Json& value) { counted(pack_text(compact(value))); }

Unpacker::Unpacker(std::string_view bytes) : rest_(bytes.substr(1)) {}

void Unpacker::require(bool is_intact) {
  if (!is_intact) throw JsonError("the packed value is damaged");
}

int64_t Unpacker::number() {
  uint64_t bits = 0;
  for (int shift = 0;; shift += 7) {
    require(shift < 64);
    const uint64_t byte = static_cast<unsigned char>(take(1).front());
    bits |= (byte & (kMoreFollows - 1)) << shift;
    if (byte < kMoreFollows) return static_cast<int64_t>(bits >> 1 ^ -(bits & 1));
  }
}

int64_t Unpacker::count() {
  const int64_t items = number();
  require(items >= 0 && items <= std::ssize(rest_));
  return items;
}

Timestamp Unpacker::time() {
  const Duration step(number());
  const Duration last = last_time_.time_since_epoch();
  require(step >= -kFurthestTime - last && step <= kFurthestTime - last);
  return last_time_ += step;
}

std::string_view Unpacker::take(int64_t length) {
  require(length >= 0 && length <= std::ssize(rest_));
  const std::string_view taken = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return taken;
}

std::string Unpacker::text() {
  const int64_t length = number();
  if (length >= 0) return unpack_text(recent_[texts_++ % recent_.size()] = take(length));
  require(length >= -std::ssize(recent_));
  return unpack_text(recent_[-length - 1]);
}

Json Unpacker::json() { return parse_json(unpack_text(take(number()))); }

}  // namespace kslate::sqlite
