#include "terminal/input.h"

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "model/limits.h"
#include "model/refusal.h"

namespace kslate::terminal {

std::string input_path(const std::string& argument) { return argument == "-" ? "/dev/stdin" : argument; }

std::string read_text(const std::string& argument) {
  const std::string text = read_file(input_path(argument), limits::kBodyBytes);
  if (!is_utf8(text)) throw std::runtime_error(fmt::format("{} is not UTF-8; save it as UTF-8", input_path(argument)));
  return std::string(without_bom(text));
}

Json typed_value(const std::string& text, const std::string& type) {
  if (type == "string") return text;
  if (!type.empty() && type != "json")
    return json_argument(fmt::format("the value, for a field of type {},", type), text);
  try {
    return parse_json(text);
  } catch (const JsonSyntaxError&) {
    return text;
  } catch (const JsonError& error) {
    throw Refusal(Code::kMalformed, fmt::format("the value is JSON that cannot be kept exactly: {}", error.what()));
  }
}

Json json_argument(std::string_view what, std::string_view text) {
  try {
    return parse_json(text, limits::kNesting);
  } catch (const JsonError& error) {
    throw std::runtime_error(fmt::format("{} is not valid JSON: {}", what, error.what()));
  }
}

}  // namespace kslate::terminal
