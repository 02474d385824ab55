#include "terminal/output.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "base/environment.h"
#include "base/text.h"
#include "model/names.h"

namespace kslate::terminal {
namespace {

constexpr std::array<std::string_view, 5> kColourCodes{"", "1", "2", "31", "32"};

void print_to(std::FILE* stream, std::string_view text, Colour colour) {
  if (colour == Colour::kPlain || isatty(fileno(stream)) == 0 || !environment("NO_COLOR").empty()) {
    fmt::print(stream, "{}\n", printable(text));
  } else {
    fmt::print(stream, "\x1b[{}m{}\x1b[0m\n", kColourCodes.at(static_cast<size_t>(colour)), printable(text));
  }
}

Colour colour_of_diff_line(std::string_view line) {
  if (line.starts_with('+')) return Colour::kGreen;
  return line.starts_with('-') ? Colour::kRed : Colour::kPlain;
}

}  // namespace

void print_line(std::string_view text, Colour colour) { print_to(stdout, text, colour); }

void print_json_text(std::string_view text) { fmt::print("{}\n", printable_json(text)); }

void print_json(const Json& value) { print_json_text(pretty(value)); }

void flush_output() {
  if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

void print_refusal(const Json& body, bool as_json) {
  print_to(stderr, fmt::format("{}: {}", body.text("error"), body.text("message")), Colour::kRed);
  if (as_json) return print_json(body);
  if (const Json* index = body.find("index")) {
    print_to(
        stderr,
        fmt::format("  at the write with index {}: {} {}", compact(*index), body.text("record"), body.text("field")),
        Colour::kPlain);
  }
  if (body.text("error") == "UNAUTHENTICATED")
    print_to(stderr, "  the token is taken from KSLATE_APIKEY, or from --token-file", Colour::kPlain);
  if (const Json* moved = body.find("moved")) {
    for (const Moved& item : from_json<std::vector<Moved>>(*moved)) {
      print_to(stderr, "  " + moved_text(item), Colour::kPlain);
    }
  }
  if (body.find("diff") == nullptr) return;
  print_to(stderr, fmt::format("  written by {}", body.text("author")), Colour::kPlain);
  if (body.find("evidence") != nullptr)
    print_to(stderr, fmt::format("  evidence: {}", body.text("evidence")), Colour::kPlain);
  for (const auto& line :
       std::vector<std::string>(absl::StrSplit(body.at("diff").as_string(), '\n', absl::SkipEmpty()))) {
    print_to(stderr, "  " + line, colour_of_diff_line(line));
  }
}

std::string local_time(Timestamp time) {
  const std::tm moment = fmt::localtime(std::chrono::system_clock::to_time_t(time));
  const std::tm now = fmt::localtime(std::time(nullptr));
  const bool today = moment.tm_year == now.tm_year && moment.tm_yday == now.tm_yday;
  return today ? fmt::format("{:%T}", moment) : fmt::format("{:%F %T}", moment);
}

std::string written_by(const Json& written) {
  return fmt::format("by {} at {}{}{}", written.text("author"), local_time(from_json<Timestamp>(written.at("at"))),
                     written.find("evidence") != nullptr ? "; evidence: " : "", written.text("evidence"));
}

std::string authority_text(const Json& authority) {
  if (authority.text("state") != "granted") return std::string(authority.text("state"));
  return fmt::format("granted to {} until {}", authority.text("to"),
                     local_time(from_json<Timestamp>(authority.at("grant_expires_at"))));
}

std::string moved_text(const Moved& moved) {
  if (moved.field.empty()) return fmt::format("{} is now {}", moved.record, moved.current_digest.value_or("gone"));
  return fmt::format("{}@{} is now at v{}{}", premise_name(moved.record, moved.field), moved.declared_version,
                     moved.current_version,
                     moved.at ? fmt::format(", by {} at {}", moved.author, local_time(*moved.at)) : "");
}

std::string shell_word(const std::string& text) {
  const auto is_safe = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  return !text.empty() && std::ranges::all_of(text, is_safe) ? text
                                                             : "'" + absl::StrReplaceAll(text, {{"'", "'\\''"}}) + "'";
}

std::string counted(int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace kslate::terminal
