// The commands that show what an owner decides on: a record's sources, and the open value requests.

#include <fmt/format.h>

#include "cli/calls.h"
#include "cli/record_text.h"

namespace kslate::cli {
namespace {

void status(const Input& input) {
  if (!input.has("RECORD")) return show_project(input);
  const Call call = call_for(op<api::GetView>(), input);
  const Json view = connect(input)->ask(call);
  if (input.wants_json()) return print_json(view);
  print_record(view.at("record"));
  if (!view.at("sources").as_array().empty() || view.find("elsewhere") != nullptr)
    print_line("sources:", Colour::kBold);
  for (const Json& source : view.at("sources").as_array()) {
    print_line(fmt::format("  {:<9} {}", source.text("state"), source.text("record")),
               source.text("state") == "current" ? Colour::kPlain : Colour::kRed);
  }
  if (const Json* elsewhere = view.find("elsewhere")) {
    for (const Json& cited : elsewhere->as_array())
      print_line(fmt::format("  unchecked {}:{}", cited.text("store"), cited.text("record")));
  }
  if (view.find("truncated") != nullptr) print_line("  and more than a view holds");
  print_line("basis, for --basis:", Colour::kBold);
  for (const Json& seen : view.at("basis").as_array())
    print_line(fmt::format("  {}@{}", seen.text("record"), seen.text("digest")));
}

void print_request(const Json& row) {
  const Json* value = row.find("value");
  print_line(fmt::format("{} #{}  {} = {}", row.text("record"), row.at("seq").as_int64(), row.text("field"),
                         value != nullptr ? compact(*value) : "(redacted)"));
  print_line("    asked " + written_by(row), Colour::kFaint);
}

void show_request(const Input& input) {
  const Call call = call_for(op<api::GetValueRequest>(), input);
  const Json found = connect(input)->ask(call);
  if (input.wants_json()) return print_json(found);
  print_request(found.at("request"));
  const Json& answer = found.at("answer");
  print_line(fmt::format("    {}{}", found.text("state"), answer.is_null() ? "" : " " + written_by(answer)));
}

void requests(const Input& input) {
  if (input.has("SEQ")) return show_request(input);
  const Call call = call_for(op<api::ListValueRequests>(), input);
  Json::Array open;
  connect(input)->for_each(call, "requests", [&](const Json& row) { open.push_back(row); }, input.count("--limit"));
  if (input.wants_json()) return print_json(Json::object({{"requests", open}}));
  std::ranges::for_each(open, print_request);
}

}  // namespace

void add_owner_commands(Commands& commands) {
  commands.push_back({"Coding agents", "status", "Show the agents and tasks, or a record with its sources and basis",
                      Arguments{{"RECORD", "CLASS/ID", Argument::kOptional}, kScope} + client_arguments(), status});
  const Arguments which{
      number_argument("SEQ", "The request", 1),
      needing("SEQ", number_argument("--wait-seconds", "How long to wait for its answer, up to 60", 0)),
      number_argument("--limit", "At most this many requests", 1)};
  commands.push_back({"Read", "requests", "List a class's open requests, or show one",
                      record_arguments("CLASS, or CLASS/ID with SEQ") + which, requests});
}

}  // namespace kslate::cli
