#include <fmt/format.h>

#include "base/text.h"
#include "cli/calls.h"
#include "cli/record_text.h"
#include "terminal/input.h"

namespace kslate::cli {
namespace {

Premise premise_argument(const std::string& text, std::string_view kind) {
  const size_t at = text.rfind('@');
  const auto version = at == std::string::npos ? std::nullopt : parse_integer(text.substr(at + 1));
  if (!version || at == 0)
    throw UsageError("write a premise as FIELD@VERSION or CLASS/ID/FIELD@VERSION, not " + in_quotes(text));
  const size_t slash = text.rfind('/', at);
  const size_t start = slash == std::string::npos ? 0 : slash + 1;
  return {.field = text.substr(start, at - start),
          .version = *version,
          .kind = std::string(kind),
          .record = start == 0 ? "" : text.substr(0, slash)};
}

/// Parses a citation written as `[STORE:]CLASS/ID@DIGEST`.
Citation citation_argument(const std::string& text) {
  const size_t at = text.rfind("@sha256:");
  if (at == std::string::npos) throw UsageError("write CLASS/ID@sha256:..., not " + in_quotes(text));
  const size_t colon = text.find(':');
  const size_t start = colon < std::min(at, text.find('/')) ? colon + 1 : 0;
  return {text.substr(start, at - start), text.substr(at + 1), start == 0 ? "" : text.substr(0, colon)};
}

/// The call, with the members that its flags give.
Call write_call(Op operation, const Input& input) {
  Call call = call_for(operation, input);
  std::vector<Premise> premises;
  for (const std::string& text : input.all("--based-on")) premises.push_back(premise_argument(text, ""));
  for (const std::string& text : input.all("--fence")) premises.push_back(premise_argument(text, kFence));
  if (!premises.empty()) call.members.add("based_on", to_json(premises));
  for (const std::string name : {"cites", "basis"}) {
    std::vector<Citation> citations;
    std::ranges::transform(input.all("--" + name), std::back_inserter(citations), citation_argument);
    if (!citations.empty()) call.members.add(name, to_json(citations));
  }
  if (const std::string invocation = input.text("--invocation"); !invocation.empty())
    call.members.add("invocation", json_argument("--invocation", invocation));
  // Sent even if the operation does not take it, so that the gateway's refusal can say why.
  if (const auto expected = input.count("--expected-version")) call.members.set("expected_version", *expected);
  return call;
}

std::string what_was_done(const Call& call, const Json& receipt) {
  if (call.op == op<api::Redact>()) return fmt::format("row {} redacted", receipt.at("target").as_int64());
  if (call.op == op<api::RequestValue>())
    return fmt::format("request {} for {}", receipt.at("request").as_int64(), call.field);
  if (call.op == op<api::Decline>()) return fmt::format("request {} declined", call.value_request);
  if (call.op != op<api::Checkpoint>()) return fmt::format("{} v{}", call.field, receipt.at("version").as_int64());
  return fmt::format("checkpoint of {} at record version {}", receipt.text("role"),
                     receipt.at("record_version").as_int64());
}

void send(const Input& input, Client& client, const Call& call) {
  const Json receipt = client.ask(call);
  if (receipt.is_null()) throw std::runtime_error("there is no work to take");
  // This command makes one attempt, so a replay is of an earlier run, which may have done the action.
  if (call.op == op<api::Spend>() && receipt.find("replayed") != nullptr)
    throw Refusal(Code::kAlreadySpent, "an earlier run spent this grant under that key, and may have done the action");
  if (input.wants_json()) return print_json(receipt);
  std::string line = fmt::format("{}: {}", receipt.text("record"), what_was_done(call, receipt));
  if (!receipt.text("owner").empty()) {
    line += fmt::format(" held by {} until {}", receipt.text("owner"),
                        local_time(from_json<Timestamp>(receipt.at("lease_expires_at"))));
  }
  if (receipt.find("to") != nullptr) line += " " + authority_text(receipt);
  if (receipt.text("op") == ops::kRelease) line += " released";
  if (receipt.find("available_at") != nullptr) line += ", on offer again at " + time_in(receipt, "available_at");
  if (input.has("--done"))
    line += receipt.at("done").as_bool() ? ", done" : fmt::format(", not done: {}", receipt.text("reason"));
  if (receipt.find("took_over_from") != nullptr)
    line += fmt::format(", taken over from {}", receipt.text("took_over_from"));
  if (receipt.find("replayed") != nullptr) line += " (replayed)";
  print_line(line, Colour::kGreen);
  print_line(fmt::format("  digest: {}", receipt.text("digest")), Colour::kFaint);
  if (receipt.find("warning") != nullptr) print_line(fmt::format("  warning: {}", receipt.text("warning")));
  if (const Json* snapshot = receipt.find("snapshot")) print_record(*snapshot);
}

std::string value_text(const Input& input) {
  if (input.text("VALUE", "-") != "-") return input.text("VALUE");
  if (!input.has("VALUE") && input.text("--file").empty())
    throw UsageError("give a VALUE, - for standard input, or --file");
  std::string text = read_text(input.text("VALUE", input.text("--file")));
  // The line break that ends a file, or that `echo` adds, is no part of the value.
  if (text.ends_with('\n')) text.resize(text.size() - (text.ends_with("\r\n") ? 2 : 1));
  return text;
}

template <class Typed>
void write_value(const Input& input) {
  Call call = write_call(op<Typed>(), input);
  const std::string text = value_text(input);
  const auto client = connect(input);
  call.members.add("value", typed_value(text, type_of_field(*client, call.class_name, call.field)));
  if (!call.op->names_field()) call.members.add("field", call.field);
  send(input, *client, call);
}

template <class Typed>
void write_plain(const Input& input) {
  const Call call = write_call(op<Typed>(), input);
  send(input, *connect(input), call);
}

void claim(const Input& input) {
  if (!input.has("--next")) return write_plain<api::Claim>(input);
  Call call = write_call(op<api::ClaimNext>(), input);
  const auto client = connect(input);
  call.members.add("where", where_of(*client, call.class_name, input));
  send(input, *client, call);
}

void release(const Input& input) {
  Call call = write_call(op<api::Claim>(), input);
  call.members.add("lease_seconds", 0);
  send(input, *connect(input), call);
}

void checkpoint(const Input& input) {
  Call call = write_call(op<api::Checkpoint>(), input);
  call.members.add("document", json_argument(input_path(input.text("FILE")), read_text(input.text("FILE"))));
  send(input, *connect(input), call);
}

void transaction(const Input& input) {
  Call call = call_with_flags(op<api::Transaction>(), input);
  const Json given = json_argument(input_path(input.text("FILE")), read_text(input.text("FILE")));
  call.members = given.is_array() ? Json::object({{"writes", given}}) : given;
  const Json answer = connect(input)->ask(call);
  if (input.wants_json()) return print_json(answer);
  for (const Json& receipt : answer.at("receipts").as_array()) {
    print_line(
        fmt::format("{}: {} v{}", receipt.text("record"), receipt.text("field"), receipt.at("version").as_int64()),
        Colour::kGreen);
    if (receipt.find("unseen") != nullptr) print_line(fmt::format("  not done: {}", receipt.text("reason")));
  }
  print_line(
      fmt::format("  transaction {}{}", answer.text("txn"), answer.find("replayed") != nullptr ? " (replayed)" : ""),
      Colour::kFaint);
}

constexpr std::string_view kRowToRedact = "SEQ,--seq";

void redact(const Input& input) {
  Call call = write_call(op<api::Redact>(), input);
  call.members.add("seq", *input.count(kRowToRedact));
  send(input, *connect(input), call);
}

Arguments write_arguments() {
  return record_arguments() +
         Arguments{{.name = "--based-on",
                    .help = "A premise, with CLASS/ID/ in front for another record; may be repeated",
                    .kind = Argument::kMany,
                    .value_name = "FIELD@VERSION",
                    .splits_at_commas = true},
                   {"--fence", "A task that you must still hold", Argument::kMany, "TASK@VERSION"},
                   {"--epoch", "Refuse the write if the record has another epoch", Argument::kOptional},
                   {"--idempotency-key", "Makes a retry safe", Argument::kOptional},
                   kScope};
}

Arguments grounds_arguments() {
  return {{"--evidence", "What the write rests on, in words", Argument::kOptional},
          {"--invocation", "What produced the write", Argument::kOptional, "JSON"},
          {"--cites", "A row that the write means; may be repeated", Argument::kMany, "[STORE:]CLASS/ID@DIGEST"},
          {"--basis", "A record as `kslate status` showed it; may be repeated", Argument::kMany, "CLASS/ID@DIGEST"}};
}

}  // namespace

void add_write_commands(Commands& commands) {
  const auto add = [&](std::string_view name, std::string_view summary, Arguments arguments,
                       void (*run)(const Input&)) {
    commands.push_back({"Write", name, summary, std::move(arguments), run});
  };
  const Arguments write = write_arguments();
  const Arguments grounds = grounds_arguments();
  const Arguments on_field =
      write +
      Arguments{kField,
                number_argument("--expected-version", "The field's version as you read it; 0 if unwritten", 0)} +
      grounds;
  const Arguments value{{"VALUE", "Text for a string field, else JSON; - reads standard input", Argument::kOptional},
                        excluding("VALUE", file_argument("--file", "Read the value from a file"))};
  const Arguments own_value =
      on_field + Arguments{number_argument("--answers", "The request that this accepts", 1)} + value;
  const Argument instance{"--instance", "Tells apart holders that share an identity", Argument::kOptional};

  add("put", "Set a field", own_value, write_value<api::Put>);
  add("append", "Add an entry to a field", own_value, write_value<api::Append>);
  add("claim", "Take a task, or renew its lease",
      on_field +
          Arguments{
              number_argument("--lease-seconds", "The field's lease by default", 0),
              {"--renew", "Extend your lease and keep the version", Argument::kFlag},
              excluding("--renew",
                        excluding("--epoch", {"--next", "Give a CLASS in place of RECORD, and take its next free task",
                                              Argument::kFlag})),
              needing("--next", kWhere),
              needing("--next", {"--read", "Show the record too", Argument::kFlag}),
              needing("--next", number_argument("--wait-seconds", "How long to wait for work, up to 60", 0)),
              instance},
      claim);
  add("release", "Give up a task",
      on_field +
          Arguments{
              {"--done", "The task is finished", Argument::kFlag},
              excluding("--done", {"--error", "Why the attempt failed", Argument::kOptional}),
              excluding("--done",
                        excluding("--error",
                                  number_argument(
                                      "--postpone-seconds",
                                      "Nothing failed: use up no attempt, and offer it again after this long", 0))),
              instance},
      release);
  add("transaction", "Apply several writes, all or none",
      Arguments{{"FILE", "A JSON list of writes, each with op, record and field; - reads standard input"},
                {"--idempotency-key", "Makes a retry safe", Argument::kOptional},
                kScope} +
          client_arguments(),
      transaction);
  add("checkpoint", "Save a role's context",
      write + Arguments{{"FILE", "A JSON object; - reads standard input"},
                        kRole,
                        number_argument("--record-version",
                                        "How far you had read (default: as far as --scope has, or now)", 0)},
      checkpoint);
  add("request", "Ask a field's writers to give it a value", write + Arguments{kField} + grounds + value,
      write_value<api::RequestValue>);
  add("decline", "Turn a request down", write + grounds + Arguments{required(number_argument("SEQ", "The request", 1))},
      write_plain<api::Decline>);
  add("grant", "Allow one identity or role one action, once",
      own_value + Arguments{{"--to", "Who may spend it: an identity, or role:NAME", Argument::kRequired, "WHO"},
                            required(number_argument("--expires-seconds", "How long it stays good", 1))},
      write_value<api::Grant>);
  add("spend", "Use a grant up, before doing its action", on_field + value, write_value<api::Spend>);
  add("revoke", "Withdraw a grant that is unspent", on_field, write_plain<api::Revoke>);
}

void add_redact_command(Commands& commands) {
  const Arguments row{required(number_argument(kRowToRedact, "The row, as `history --json` numbers it", 1)),
                      {"--evidence", "Why; do not repeat the secret", Argument::kOptional},
                      kArchiveEpoch};
  commands.push_back(
      {"Audit", "redact", "Erase the value and evidence of one row, for good", record_arguments() + row, redact});
}

}  // namespace kslate::cli
