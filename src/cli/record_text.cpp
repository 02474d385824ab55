#include "cli/record_text.h"

#include <fmt/format.h>

#include "cli/commands.h"

namespace kslate::cli {
namespace {

std::string value_text(const Json& written) {
  if (const Json* value = written.find("value")) return compact(*value);
  return written.find("redacted") != nullptr ? "(redacted)" : "-";
}

void print_written(std::string_view indent, std::string_view label, const Json& written) {
  print_line(fmt::format("{}{}v{}  {}{}", indent, label, written.at("version").as_int64(), value_text(written),
                         written.find("to") != nullptr ? "  " + authority_text(written) : ""));
  print_line(fmt::format("{}    {}", indent, written_by(written)), Colour::kFaint);
  if (const Json* outdated = written.find("outdated")) {
    for (const Moved& moved : from_json<std::vector<Moved>>(*outdated))
      print_line(fmt::format("{}    outdated: {}", indent, moved_text(moved)), Colour::kRed);
  }
}

void print_task(std::string_view name, const Json& task) {
  const int64_t version = task.at("version").as_int64();
  const std::string_view state = task.text("state");
  if (version == 0 && state == "free") return print_line(fmt::format("{}  (unwritten)", name), Colour::kFaint);
  if (task.text("owner").empty()) {
    print_line(fmt::format("{}  v{}  {}", name, version, state));
  } else {
    print_line(fmt::format("{}  v{}  held by {}{} until {}{}", name, version, task.text("owner"),
                           task.text("instance").empty() ? "" : fmt::format(" as {}", task.text("instance")),
                           time_in(task, "lease_expires_at"), state == "held" ? "" : fmt::format(" ({})", state)));
  }
  const auto items_of = [&](std::string_view member) {
    return task.find(member) != nullptr ? task.at(member).as_array() : Json::Array();
  };
  for (const Json& field : items_of("missing")) print_line("    lacks " + field.as_string());
  for (const Json& need : items_of("blocked_by")) {
    print_line(fmt::format("    needs {} ({})", need.text("record"),
                           need.text("state").empty() ? "hidden" : need.text("state")));
  }
  if (task.find("available_at") != nullptr) print_line("    not before " + time_in(task, "available_at"));
  if (task.find("error") != nullptr) print_line(fmt::format("    last error: {}", task.text("error")), Colour::kRed);
  for (const Json& need : items_of("outdated"))
    print_line(fmt::format("    outdated: {}, or work before it, has reopened", need.text("record")), Colour::kRed);
}

}  // namespace

std::string time_in(const Json& object, std::string_view name) {
  return local_time(from_json<Timestamp>(object.at(name)));
}

void print_field(std::string_view name, const Json& field) {
  if (field.text("mode") == "task") return print_task(name, field);
  const int64_t version = field.at("version").as_int64();
  if (version == 0) return print_line(fmt::format("{}  (unwritten)", name), Colour::kFaint);
  if (const Json* entries = field.find("entries")) {
    const int64_t count = field.find("count") != nullptr ? field.at("count").as_int64() : version;
    print_line(fmt::format("{}  ({}{})", name,
                           std::ssize(entries->as_array()) == count
                               ? counted(count, "entry", "entries")
                               : fmt::format("{} of {} entries", entries->as_array().size(), count),
                           field.find("truncated") ? "; --after pages through them all" : ""));
    for (const Json& entry : entries->as_array()) print_written("  ", "", entry);
  } else {
    print_written("", fmt::format("{}  ", name), field);
  }
}

void print_fields(const Json& fields) {
  for (const auto& [name, field] : fields.as_object()) print_field(name, field);
}

void print_record(const Json& record) {
  print_line(fmt::format("{}  (record version {}{})", record.text("record"), record.at("record_version").as_int64(),
                         record.find("expires_at") ? ", expires " + time_in(record, "expires_at") : ""),
             Colour::kBold);
  print_fields(record.at("fields"));
}

}  // namespace kslate::cli
