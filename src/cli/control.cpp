// The commands by which an operator steps in: on a task, on a record, or on an agent and its writes.

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "base/text.h"
#include "cli/calls.h"
#include "cli/record_text.h"

namespace kslate::cli {
namespace {

constexpr size_t kShownValueBytes = 200;

void control(Op operation, std::string_view result, const Input& input) {
  const Json receipt = connect(input)->ask(call_for(operation, input));
  if (input.wants_json()) return print_json(receipt);
  std::string line = fmt::format("{}: ", receipt.text("record"));
  if (operation->names_field()) line += fmt::format("{} v{} ", receipt.text("field"), receipt.at("version").as_int64());
  line += result;
  if (receipt.find("took_over_from") != nullptr) line += fmt::format(", taken from {}", receipt.text("took_over_from"));
  print_line(line, Colour::kGreen);
  print_line(fmt::format("  digest: {}", receipt.text("digest")), Colour::kFaint);
}

std::string stop_text(const Json& stop) {
  return fmt::format("{}{} {}", stop.text("identity"),
                     stop.text("instance").empty() ? "" : fmt::format(" as {}", stop.text("instance")),
                     stop.find("lifted") != nullptr ? "let back in" : "stopped");
}

template <class Typed>
void stop(const Input& input) {
  Call call = call_with_flags(op<Typed>(), input);
  call.members.add("identity", input.text("IDENTITY"));
  const Json receipt = connect(input)->ask(call);
  if (input.wants_json()) return print_json(receipt);
  print_line(stop_text(receipt.at("stop")), Colour::kGreen);
  for (const Json& freed : receipt.at("freed").as_array())
    print_line(fmt::format("  freed {} {}", freed.text("record"), freed.text("field")));
  if (call.op == op<api::StopCaller>() && receipt.at("freed").as_array().empty())
    print_line("  it held no claims", Colour::kFaint);
}

void list_stops(const Input& input) {
  const Json answer = connect(input)->ask({.op = op<api::ListStops>()});
  if (input.wants_json()) return print_json(answer);
  const Json::Array& stops = answer.at(input.has("--all") ? "history" : "stops").as_array();
  for (const Json& order : stops) {
    print_line(stop_text(order));
    print_line("    " + written_by(order), Colour::kFaint);
  }
  if (stops.empty()) print_line("nobody is stopped", Colour::kFaint);
}

std::string step_text(const Json& step) {
  const std::string name =
      fmt::format("{} {}@{}", step.text("record"), step.text("field"), step.at("version").as_int64());
  if (step.find("write") == nullptr) return fmt::format("{}  stays: {}", name, step.text("skipped"));
  const std::string value = compact(step.at("write").at("value"));
  return fmt::format("{}  back to v{}: {}{}", name, step.at("restores").as_int64(),
                     utf8_prefix(value, kShownValueBytes), value.size() > kShownValueBytes ? "..." : "");
}

bool is_confirmed(const Input& input, int64_t writes) {
  if (input.has("--yes")) return true;
  if (input.wants_json()) return false;
  if (isatty(STDIN_FILENO) == 0) {
    print_line("nothing is written yet; add --yes to carry this plan out");
    return false;
  }
  print_line(fmt::format("Make {}? [y/N]", counted(writes, "write", "writes")), Colour::kBold);
  flush_output();
  std::string answer;
  std::getline(std::cin, answer);
  return answer.starts_with('y') || answer.starts_with('Y');
}

/// Makes the step's write, and adds its `receipt` or its `refusal` to the step.
bool carry_out(Client& client, Json& step, const Input& input) {
  Call call = call_on(op<api::Put>(), step.text("record"), step.text("field"));
  call.members = step.at("write");
  if (input.has("--evidence"))
    call.members.set("evidence", fmt::format("{}: {}", call.members.text("evidence"), input.text("--evidence")));
  Reply reply = client.send(call, {});
  const bool is_applied = !reply.refusal;
  if (!input.wants_json()) {
    const std::string outcome = is_applied
                                    ? fmt::format("v{}", reply.answer.at("version").as_int64())
                                    : fmt::format("{}: {}", kind_of(reply.refusal->code).name, reply.refusal->message);
    print_line(fmt::format("{}: {} {}", call.record(), call.field, outcome),
               is_applied ? Colour::kGreen : Colour::kRed);
  }
  step.add(is_applied ? "receipt" : "refusal", std::move(reply).document());
  return is_applied;
}

void revert(const Input& input) {
  Call call = call_with_flags(op<api::RevertPlan>(), input);
  const auto client = connect_to_server(input);
  Json::Array steps;
  int64_t hidden_classes = 0;
  client->for_each_page(call, [&](const Json& page) {
    std::ranges::copy(page.at("steps").as_array(), std::back_inserter(steps));
    hidden_classes = page.at("hidden_classes").as_int64();
    return true;
  });
  const auto has_write = [](const Json& step) { return step.find("write") != nullptr; };
  const int64_t writes = std::ranges::count_if(steps, has_write);
  if (!input.wants_json()) {
    for (const Json& step : steps) print_line(step_text(step), has_write(step) ? Colour::kPlain : Colour::kFaint);
    if (hidden_classes > 0)
      print_line(fmt::format("there may be more in {} that you may not read whole",
                             counted(hidden_classes, "class", "classes")));
    if (writes == 0) print_line("there is nothing to write back");
  }
  bool all_applied = true;
  if (writes > 0 && is_confirmed(input, writes)) {
    for (Json& step : steps) all_applied = (!has_write(step) || carry_out(*client, step, input)) && all_applied;
  }
  if (input.wants_json()) print_json(Json::object({{"steps", steps}, {"hidden_classes", hidden_classes}}));
  if (!all_applied) throw Failed();
}

}  // namespace

void add_control_commands(Commands& commands) {
  const auto add = [&](std::string_view name, std::string_view summary, Arguments arguments,
                       std::function<void(const Input&)> run) {
    commands.push_back({"Control", name, summary, std::move(arguments), std::move(run)});
  };
  const Argument why{"--evidence", "Why", Argument::kRequired};
  const Arguments on_task =
      record_arguments() +
      Arguments{kField, why, number_argument("--expected-version", "The task's version as you read it", 0)};
  add("cancel", "Take a task off the queue, and from whoever holds it", on_task,
      [](const Input& input) { control(op<api::Cancel>(), "cancelled", input); });
  add("retry", "Put a parked, delayed, cancelled or done task back on the queue", on_task,
      [](const Input& input) { control(op<api::Retry>(), "is open again", input); });
  add("force-release", "End another's claim on a task", on_task,
      [](const Input& input) { control(op<api::ForceRelease>(), "released", input); });
  add("delete", "End a record, and erase all that was written to it, for good", record_arguments() + Arguments{why},
      [](const Input& input) { control(op<api::Delete>(), "deleted", input); });

  const Arguments on_caller =
      Arguments{
          {"IDENTITY", "As in apikey:agent/a"}, {"--instance", "Only this instance of it", Argument::kOptional}, why} +
      client_arguments();
  add("stop", "Refuse an identity's calls on every gateway, and free its claims", on_caller, stop<api::StopCaller>);
  const Argument stopped_at{"--stopped-at", "Only if the stop still has this time, from `stops --json`",
                            Argument::kOptional, "TIME"};
  add("unstop", "Let a stopped identity back in", on_caller + Arguments{stopped_at}, stop<api::UnstopCaller>);
  add("stops", "List who is stopped",
      Arguments{{"--all", "Show every stop and lifting so far", Argument::kFlag}} + client_arguments(), list_stops);
  add("revert", "Write back the values that an author replaced, after showing the plan",
      Arguments{required(kAuthor),
                required(kSince),
                {"--yes", "Do not ask", Argument::kFlag},
                {"--evidence", "Why", Argument::kOptional},
                kJson} +
          server_arguments(),
      revert);
}

}  // namespace kslate::cli
