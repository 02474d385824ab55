#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/gateway.h"
#include "cli/input.h"
#include "cli/terminal.h"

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

/// `[STORE:]CLASS/ID@DIGEST`.
Citation citation_argument(const std::string& text) {
  const size_t at = text.rfind("@sha256:");
  if (at == std::string::npos) throw UsageError("write CLASS/ID@sha256:..., not " + in_quotes(text));
  const size_t colon = text.find(':');
  const size_t start = colon < std::min(at, text.find('/')) ? colon + 1 : 0;
  return {text.substr(start, at - start), text.substr(at + 1), start == 0 ? "" : text.substr(0, colon)};
}

/// The members that the flags give. A command has only the flags that its body takes.
struct Body {
  const Arguments& arguments;
  std::vector<Premise> based_on;
  std::optional<Json> invocation;
  std::vector<Citation> cites;
  std::vector<Citation> basis;

  static void members(auto& self, auto&& visit) {
    visit("based_on", self.based_on);
    visit("invocation", self.invocation);
    visit("cites", self.cites);
    visit("basis", self.basis);
    visit("answers", self.arguments.answers);
    visit("to", self.arguments.to);
    visit("expires_seconds", self.arguments.expires_seconds);
    visit("expected_version", self.arguments.expected_version);
    visit("evidence", self.arguments.evidence);
    visit("epoch", self.arguments.epoch);
    visit("lease_seconds", self.arguments.lease_seconds);
    visit("renew", self.arguments.renew);
    visit("done", self.arguments.done);
    visit("wait_seconds", self.arguments.wait_seconds);
    visit("seq", self.arguments.seq);
    visit("instance", self.arguments.instance);
    visit("role", self.arguments.role);
    visit("record_version", self.arguments.record_version);
  }
};

Json body_of(const Arguments& arguments) {
  Body body{arguments};
  for (const std::string& text : arguments.based_on) body.based_on.push_back(premise_argument(text, ""));
  for (const std::string& text : arguments.fences) body.based_on.push_back(premise_argument(text, kFence));
  std::ranges::transform(arguments.cites, std::back_inserter(body.cites), citation_argument);
  std::ranges::transform(arguments.basis, std::back_inserter(body.basis), citation_argument);
  if (!arguments.invocation.empty()) body.invocation = json_argument("--invocation", arguments.invocation);
  return to_json(body);
}

std::string what_was_done(const Call& call, const Json& receipt) {
  if (call.op == Op::kRedact) return fmt::format("row {} redacted", receipt.at("target").as_int64());
  if (call.op == Op::kRequest) return fmt::format("request {} for {}", receipt.at("request").as_int64(), call.field);
  if (call.op == Op::kDecline) return fmt::format("request {} declined", call.request);
  if (call.op != Op::kCheckpoint) return fmt::format("{} v{}", call.field, receipt.at("version").as_int64());
  return fmt::format("checkpoint of {} at record version {}", receipt.text("role"),
                     receipt.at("record_version").as_int64());
}

void send(const Arguments& arguments, Gateway& gateway, Call call, const Json& body) {
  call.body = compact(body);
  const Json receipt = gateway.ask(call);
  if (receipt.is_null()) throw std::runtime_error("there is no work to take");
  // This command makes one attempt, so a replay is of an earlier run, which may have done the action.
  if (call.op == Op::kSpend && receipt.find("replayed") != nullptr)
    throw Refusal(Code::kAlreadySpent, "an earlier run spent this grant under that key, and may have done the action");
  if (arguments.json) return print_json(receipt);
  std::string line = fmt::format("{}: {}", receipt.text("record"), what_was_done(call, receipt));
  if (!receipt.text("owner").empty()) {
    line += fmt::format(" held by {} until {}", receipt.text("owner"),
                        local_time(from_json<Timestamp>(receipt.at("lease_expires_at"))));
  }
  if (receipt.find("to") != nullptr) line += " " + authority_text(receipt);
  if (receipt.text("op") == ops::kRelease) line += " released";
  if (arguments.done)
    line += receipt.at("done").as_bool() ? ", done" : fmt::format(", not done: {}", receipt.text("reason"));
  if (receipt.find("took_over_from") != nullptr)
    line += fmt::format(", taken over from {}", receipt.text("took_over_from"));
  if (receipt.find("replayed") != nullptr) line += " (replayed)";
  print_line(line, Colour::kGreen);
  print_line(fmt::format("  digest: {}", receipt.text("digest")), Colour::kFaint);
  if (receipt.find("warning") != nullptr) print_line(fmt::format("  warning: {}", receipt.text("warning")));
}

std::string value_text(const Arguments& arguments) {
  if (arguments.value && *arguments.value != "-") return *arguments.value;
  if (!arguments.value && arguments.file.empty()) throw UsageError("give a VALUE, - for standard input, or --file");
  std::string text = read_text(arguments.value.value_or(arguments.file));
  // The line break that ends a file, or that `echo` adds, is no part of the value.
  if (text.ends_with('\n')) text.resize(text.size() - (text.ends_with("\r\n") ? 2 : 1));
  return text;
}

void write_value(Op op, const Arguments& arguments) {
  const Call call = call_for(op, arguments);
  Json body = body_of(arguments);
  const std::string text = value_text(arguments);
  Gateway gateway(arguments);
  body.add("value", typed_value(text, type_of_field(gateway, call.class_name, call.field)));
  if (op == Op::kRequest) body.add("field", call.field);
  send(arguments, gateway, call, body);
}

void write_plain(Op op, const Arguments& arguments) {
  const Call call = call_for(op, arguments);
  Gateway gateway(arguments);
  send(arguments, gateway, call, body_of(arguments));
}

}  // namespace

void put(const Arguments& arguments) { write_value(Op::kPut, arguments); }

void append(const Arguments& arguments) { write_value(Op::kAppend, arguments); }

void claim(const Arguments& arguments) {
  const Call call = call_for(arguments.next ? Op::kClaimNext : Op::kClaim, arguments);
  Json body = body_of(arguments);
  Gateway gateway(arguments);
  if (arguments.next) body.add("where", where_of(gateway, arguments));
  send(arguments, gateway, call, body);
}

void request(const Arguments& arguments) { write_value(Op::kRequest, arguments); }

void grant(const Arguments& arguments) { write_value(Op::kGrant, arguments); }

void spend(const Arguments& arguments) { write_value(Op::kSpend, arguments); }

void revoke(const Arguments& arguments) { write_plain(Op::kRevoke, arguments); }

void decline(const Arguments& arguments) { write_plain(Op::kDecline, arguments); }

void redact(const Arguments& arguments) { write_plain(Op::kRedact, arguments); }

void release(const Arguments& arguments) {
  Arguments releasing = arguments;
  releasing.lease_seconds = 0;
  claim(releasing);
}

void checkpoint(const Arguments& arguments) {
  const Call call = call_for(Op::kCheckpoint, arguments);
  Json body = body_of(arguments);
  body.add("document", json_argument(input_path(arguments.file), read_text(arguments.file)));
  Gateway gateway(arguments);
  send(arguments, gateway, call, body);
}

}  // namespace kslate::cli
