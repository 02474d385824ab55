// The commands that list a class's records, or follow its rows.

#include <fmt/format.h>

#include "base/text.h"
#include "cli/calls.h"
#include "cli/row_text.h"

namespace kslate::cli {
namespace {

constexpr size_t kListedValueBytes = 40;

std::string summary_of(const Json& record) {
  std::string line = fmt::format("{}  v{}", record.text("record"), record.at("record_version").as_int64());
  for (const auto& [name, field] : record.at("fields").as_object()) {
    if (const Json* value = field.find("value")) {
      const std::string text = compact(*value);
      line += fmt::format("  {}={}{}", name, utf8_prefix(text, kListedValueBytes),
                          text.size() > kListedValueBytes ? "..." : "");
    } else if (field.text("mode") == "task") {
      line += fmt::format("  {}:{}{}", name, field.text("state"), field.find("outdated") != nullptr ? ",outdated" : "");
    }
  }
  return line;
}

/// Prints a stream of server-sent events as its bytes arrive.
class EventPrinter {
 public:
  struct Enough : std::exception {};

  explicit EventPrinter(const Input& input) : input_(input) {}

  /// Throws Enough at the limit.
  void take(std::string_view bytes) {
    pending_.append(bytes);
    size_t start = 0;
    for (size_t end = 0; (end = pending_.find('\n', start)) != std::string::npos; start = end + 1) {
      take_line(std::string_view(pending_).substr(start, end - start));
    }
    pending_.erase(0, start);
    flush_output();
  }

  const std::string& cursor() const { return cursor_; }

 private:
  void take_line(std::string_view line) {
    if (line.starts_with("id: ")) next_cursor_ = line.substr(4);
    if (line.empty()) cursor_ = next_cursor_;
    if (!line.starts_with("data: ")) return;
    line.remove_prefix(6);
    const CheckedRow row = check_shown_row(parse_json(line));
    if (input_.wants_json()) {
      print_json_text(line);
    } else {
      print_history_row(row, true);
    }
    if (++printed_ == input_.count("--limit")) throw Enough();
  }

  const Input& input_;
  std::string pending_;
  std::string cursor_;
  std::string next_cursor_;
  int64_t printed_ = 0;
};

void list(const Input& input) {
  Call call = call_for(op<api::ListRecords>(), input, "CLASS");
  const auto client = connect(input);
  call.members.set("where", where_of(*client, call.class_name, input));
  Json::Array records;
  const auto take = [&](const Json& record) {
    if (input.wants_json()) return records.push_back(record);
    print_line(summary_of(record));
  };
  client->for_each(call, "records", take, input.count("--limit"));
  if (input.wants_json()) print_json(Json::object({{"records", std::move(records)}}));
}

void count(const Input& input) {
  Call call = call_for(op<api::CountRecords>(), input, "CLASS");
  const auto client = connect(input);
  call.members.set("where", where_of(*client, call.class_name, input));
  api::Counts counts;
  client->for_each_page(call, [&](const Json& page) {
    counts.total += page.at("total").as_int64();
    for (const auto& [field, states] : page.at("states").as_object()) {
      auto& sums = counts.states[field];
      for (const auto& [state, number] : states.as_object()) sums[state] += number.as_int64();
    }
    return true;
  });
  if (input.wants_json()) return print_json(to_json(counts));
  print_line(counted(counts.total, "record", "records"), Colour::kBold);
  for (const auto& [field, states] : counts.states) {
    std::string line = field;
    for (const auto& [state, number] : states) line += fmt::format("  {}:{}", state, number);
    if (!states.empty()) print_line(line);
  }
}

void watch(const Input& input) {
  if (!input.text("--store").empty()) throw UsageError("watch needs a gateway, not --store");
  Call call = call_for(op<api::Watch>(), input);
  call.members.add("id", call.id);
  EventPrinter printer(input);
  std::string cause = "the gateway ended the watch";
  try {
    connect(input)->ask(call, [&](std::string_view bytes) { printer.take(bytes); });
  } catch (const EventPrinter::Enough&) {
    return;
  } catch (const std::runtime_error& error) {
    if (printer.cursor().empty()) throw;
    cause = error.what();
  }
  throw std::runtime_error(fmt::format("{}; go on with --cursor {}", cause, printer.cursor()));
}

}  // namespace

void add_fleet_commands(Commands& commands) {
  const Arguments which{
      {"CLASS", "The class's name"},
      kWhere,
      needing("--state", {"--task", "A task field", Argument::kOptional}),
      needing("--task", {"--state", "Its state, such as free, blocked, parked or outdated", Argument::kOptional}),
      {"--order", "Sort by this field, id or time; with - in front, highest first", Argument::kOptional, "FIELD"},
      {"--fields", "Show only these, separated by commas", Argument::kOptional},
      number_argument("--limit", "At most this many records", 1),
      kScope};
  commands.push_back({"Read", "ls", "List a class's records", which + client_arguments(), list});
  commands.push_back({"Read", "count", "Count a class's records by state",
                      Arguments{{"CLASS", "The class's name"}, kWhere} + client_arguments(), count});
  const Arguments span{{"--cursor", "Go on after this cursor, or from `start` (default: now)", Argument::kOptional},
                       number_argument("--limit", "Stop after this many rows", 1)};
  commands.push_back(
      {"Read", "watch", "Print rows as they are written", record_arguments("CLASS, or CLASS/ID") + span, watch});
}

}  // namespace kslate::cli
