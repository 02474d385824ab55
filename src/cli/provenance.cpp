// The commands that follow premises across records, and draw them as a tree.

#include <fmt/format.h>

#include "base/text.h"
#include "cli/calls.h"

namespace kslate::cli {
namespace {

std::string version_text(const Json& item) {
  return fmt::format("{} {}@{}", item.text("record"), item.text("field"), item.at("version").as_int64());
}

void print_branches(const Json::Array& items, const Json& parent, const std::string& indent) {
  std::vector<int64_t> children;
  for (int64_t index = 0; index < std::ssize(items); ++index) {
    const Json* its_parent = items[index].find("parent");
    if ((its_parent != nullptr ? *its_parent : Json()) == parent) children.push_back(index);
  }
  for (const int64_t index : children) {
    const Json& item = items[index];
    const bool last = index == children.back();
    std::string line = fmt::format("{}{} {}  {}  {}", indent, last ? "└─" : "├─", version_text(item),
                                   item.text("author"), local_time(from_json<Timestamp>(item.at("at"))));
    if (const Json* value = item.find("value")) line += "  " + compact(*value);
    if (item.find("redacted") != nullptr) line += "  (redacted)";
    print_line(line);
    const std::string below = indent + (last ? "   " : "│  ");
    if (item.find("evidence") != nullptr)
      print_line(fmt::format("{}evidence: {}", below, item.text("evidence")), Colour::kFaint);
    print_branches(items, index, below);
  }
}

void print_walk(Op operation, std::string_view list_name, const Input& input) {
  Call call = call_for(operation, input);
  if (const size_t at = call.field.find('@'); at != std::string::npos) {
    if (!parse_integer(call.field.substr(at + 1)))
      throw UsageError("write FIELD@VERSION, not " + in_quotes(call.field));
    call.members.add("version", call.field.substr(at + 1));
    call.field.resize(at);
  }
  const Json answer = connect(input)->ask(call);
  if (input.wants_json()) return print_json(answer);
  print_line(version_text(answer), Colour::kBold);
  const Json::Array& items = answer.at(list_name).as_array();
  print_branches(items, Json(), "");
  const int64_t hidden = answer.at("hidden").as_int64();
  if (hidden > 0) print_line(fmt::format("{} more that you may not read", hidden));
  if (const Json* expired = answer.find("expired"))
    print_line(fmt::format("{} more in records that have expired", expired->as_int64()));
  if (answer.find("truncated") != nullptr) print_line("cut short at its limit; there may be more");
  if (items.empty() && hidden == 0) print_line(fmt::format("no {}", list_name), Colour::kFaint);
}

void print_author_impact(const Input& input) {
  Call call = call_with_flags(op<api::AuthorImpact>(), input);
  Json::Array writes;
  int64_t hidden = 0;
  int64_t hidden_classes = 0;
  bool truncated = false;
  connect(input)->for_each_page(call, [&](const Json& page) {
    if (!input.wants_json()) print_branches(page.at("writes").as_array(), Json(), "");
    const int64_t first = std::ssize(writes);
    for (Json link : page.at("writes").as_array()) {
      if (const Json* parent = link.find("parent")) link.set("parent", first + parent->as_int64());
      writes.push_back(std::move(link));
    }
    hidden += page.at("hidden").as_int64();
    hidden_classes = page.at("hidden_classes").as_int64();
    truncated = truncated || page.find("truncated") != nullptr;
    return true;
  });
  if (input.wants_json()) {
    return print_json(Json::object(
        {{"writes", writes}, {"hidden", hidden}, {"hidden_classes", hidden_classes}, {"truncated", truncated}}));
  }
  if (writes.empty()) print_line("no writes", Colour::kFaint);
  if (hidden > 0) print_line(fmt::format("{} more that you may not read", hidden));
  if (hidden_classes > 0)
    print_line(fmt::format("there may be more in {} that you may not read whole",
                           counted(hidden_classes, "class", "classes")));
  if (truncated) print_line("what rested on them is cut short at its limit; ask for one write's impact");
}

void impact(const Input& input) {
  if (input.has(kAuthor.name)) return print_author_impact(input);
  if (!input.has("FIELD")) throw UsageError("give a RECORD and a FIELD, or --author");
  print_walk(op<api::Impact>(), "dependents", input);
}

}  // namespace

void add_provenance_commands(Commands& commands) {
  const Arguments version =
      record_arguments() + Arguments{{"FIELD", "FIELD@VERSION, or FIELD for its current version"}};
  const Arguments whose{{"RECORD", "CLASS/ID", Argument::kOptional},
                        {"FIELD", "FIELD@VERSION, or FIELD for its current version", Argument::kOptional},
                        excluding("RECORD", kAuthor),
                        needing("--author", kSince)};
  commands.push_back({"Audit", "impact", "Show the writes that rested on a version, or on all that an author wrote",
                      whose + client_arguments(), impact});
  commands.push_back({"Audit", "why", "Show what a version rested on", version,
                      [](const Input& input) { print_walk(op<api::Why>(), "premises", input); }});
}

}  // namespace kslate::cli
