#include "model/names.h"

namespace kslate {

bool is_name(std::string_view text) {
  constexpr size_t kMaxBytes = 128;
  const auto allowed = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-' ||
           c == '.';
  };
  return !text.empty() && text.size() <= kMaxBytes && text[0] != '-' && text[0] != '.' &&
         std::ranges::all_of(text, allowed);
}

std::string record_name(std::string_view class_name, std::string_view id) {
  return std::string(class_name).append("/").append(id);
}

std::string_view class_of(std::string_view record) { return record.substr(0, record.find('/')); }

std::string_view id_of(std::string_view record) {
  const size_t slash = record.find('/');
  return slash == std::string_view::npos ? "" : record.substr(slash + 1);
}

std::string premise_name(std::string_view record, std::string_view field) {
  return std::string(record).append(record.empty() ? "" : "/").append(field);
}

}  // namespace kslate
