// The commands that show a record, or who the caller is.

#include <fmt/format.h>

#include "cli/calls.h"
#include "cli/record_text.h"

namespace kslate::cli {
namespace {

void whoami(const Input& input) {
  const Json answer = connect(input)->ask({.op = op<api::Whoami>()});
  if (input.wants_json()) return print_json(answer);
  print_line(fmt::format("{} ({})", answer.text("identity"), answer.text("identity_strength")));
}

void classes(const Input& input) {
  const Json answer = connect(input)->ask({.op = op<api::ListClasses>()});
  if (input.wants_json()) return print_json(answer);
  for (const Json& name : answer.at("classes").as_array()) print_line(name.as_string());
}

void get(const Input& input) {
  const bool names_field = !input.text(kField.name).empty();
  const Call call = call_for(names_field ? op<api::GetField>() : op<api::GetRecord>(), input);
  if (!names_field && (input.has("--after") || input.has("--limit")))
    throw UsageError("--after and --limit need a FIELD");
  const Json answer = connect(input)->ask(call);
  if (input.wants_json()) return print_json(answer);
  if (names_field) return print_field(call.field, answer);
  print_record(answer);
}

void archive(const Input& input) {
  Call call = call_for(op<api::GetArchive>(), input);
  call.members.add("limit", 1);
  const Json snapshot = connect(input)->ask(call).at("snapshot");
  if (input.wants_json()) return print_json(snapshot);
  print_line(fmt::format("{}  (epoch {}, expired {})", snapshot.text("record"), snapshot.text("epoch"),
                         time_in(snapshot, "expires_at")),
             Colour::kBold);
  print_fields(snapshot.at("fields"));
}

void resume(const Input& input) {
  Call call = call_for(op<api::Resume>(), input);
  const Json answer = connect(input)->ask(call);
  if (input.wants_json()) return print_json(answer);
  print_line(fmt::format("checkpoint of {}, saved at {}, record version {}", answer.text("role"),
                         time_in(answer, "saved_at"), answer.at("saved_record_version").as_int64()),
             Colour::kBold);
  const Json* document = answer.find("document");
  print_json_text(document != nullptr ? pretty(*document) : "(redacted)");
  print_line(answer.at("changed_fields").as_object().empty() ? "nothing has changed since" : "changed since:",
             Colour::kBold);
  print_fields(answer.at("changed_fields"));
}

}  // namespace

void add_read_commands(Commands& commands) {
  commands.push_back(
      {"Read", "whoami", "Show the identity that your credential gives you", client_arguments(), whoami});
  commands.push_back({"Read", "classes", "List the classes in which you have a role", client_arguments(), classes});
  const Arguments which{{"FIELD", "Only this field", Argument::kOptional},
                        number_argument("--after", "For an append field: the entries after this version", 0),
                        number_argument("--limit", "For an append field: at most this many entries", 1),
                        excluding("FIELD", number_argument("--at", "The record as it stood at this record version", 1)),
                        kScope};
  commands.push_back({"Read", "get", "Show a record, or one field", record_arguments() + which, get});
  commands.push_back({"Read", "resume", "Show a role's checkpoint, and what has changed since",
                      record_arguments() + Arguments{kRole, kScope}, resume});
  const Argument life{"--epoch", "Which life of the record (default: the latest)", Argument::kOptional};
  commands.push_back(
      {"Read", "archive", "Show an expired record as it last stood", record_arguments() + Arguments{life}, archive});
}

}  // namespace kslate::cli
