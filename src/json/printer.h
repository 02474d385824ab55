#pragma once

#include <fmt/format.h>

#include "json/codec.h"

namespace kslate {

/// Writes JSON as text, from a Json or straight from a struct.
class Printer {
 public:
  enum class Layout { kCanonical, kCompact, kPretty };

  explicit Printer(Layout layout) : layout_(layout) {}

  /// Gives the same text as printing `to_json(value)`, without building that. But a struct or a map, unless it is
  /// in a list, is neither sorted nor indented, and each member of a struct must have a name.
  template <class T>
  std::string print(const T& value) {
    write(value);
    return fmt::to_string(out_);
  }

  // For each type that a Json holds.
  void operator()(std::nullptr_t) { put("null"); }
  void operator()(bool value) { put(value ? "true" : "false"); }
  void operator()(int64_t value);
  void operator()(uint64_t value);
  void operator()(double value);
  void operator()(const std::string& text);
  void operator()(const Json::Array& items);
  void operator()(const Json::Object& members);

 private:
  void write(const Json& value);

  template <class T>
  void write(const T& value) {
    if constexpr (codec::kIs<T, Always>) {
      write(value.member);
    } else if constexpr (codec::kIs<T, std::optional>) {
      value ? write(*value) : put("null");
    } else if constexpr (std::is_same_v<T, Timestamp>) {
      (*this)(format_time(value));
    } else if constexpr (std::is_same_v<T, std::string> || std::is_integral_v<T>) {
      (*this)(value);
    } else if constexpr (codec::kIs<T, std::vector>) {
      write(to_json(value));
    } else if constexpr (codec::kIs<T, std::map>) {
      put_list('{', value, '}', [&](const auto& member) {
        (*this)(member.first);
        out_.push_back(':');
        write(member.second);
      });
    } else {
      char separator = '{';
      T::members(value, [&](std::string_view name, const auto& member) {
        if (codec::is_omitted(member)) return;
        put_name(std::exchange(separator, ','), name);
        write(member);
      });
      put(separator == '{' ? "{}" : "}");
    }
  }

  void put(std::string_view text) {
    const size_t size = out_.size();
    out_.resize(size + text.size());
    text.copy(out_.data() + size, text.size());
  }
  /// The name needs no escapes.
  void put_name(char separator, std::string_view name);
  void put_escape(char c);
  template <class Items, class PutItem>
  void put_list(char open, const Items& items, char close, PutItem put_item) {
    out_.push_back(open);
    ++depth_;
    for (bool first = true; const auto& item : items) {
      if (!std::exchange(first, false)) out_.push_back(',');
      break_line();
      put_item(item);
    }
    --depth_;
    if (!items.empty()) break_line();
    out_.push_back(close);
  }
  void break_line();

  Layout layout_;
  size_t depth_ = 0;
  fmt::basic_memory_buffer<char, 2048> out_;
};

}  // namespace kslate
