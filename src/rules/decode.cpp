#include "rules/decode.h"

#include <fmt/format.h>

#include "base/text.h"
#include "model/limits.h"
#include "rules/handles.h"
#include "rules/members.h"

namespace kslate {
namespace {

/// Empty if absent.
std::string decode_record(Members& members) {
  const auto record = members.text("record");
  if (!record) return "";
  if (!is_name(class_of(*record)) || id_of(*record).empty()) {
    throw malformed("a record is named CLASS/ID, not " + in_quotes(*record));
  }
  check_id(id_of(*record));
  return *record;
}

Premise decode_premise(Json& item, const std::string& own_record) {
  Members members(item, "a premise");
  Premise premise{.field = members.label("field"), .kind = members.label("kind"), .epoch = members.label("epoch")};
  if (std::string record = decode_record(members); record != own_record) premise.record = std::move(record);
  const auto version = members.version("version");
  members.finish();
  if (premise.field.empty() || !version) throw malformed("each premise in based_on needs a field and a version");
  if (!premise.kind.empty() && !premise.is_fence()) throw malformed("a premise's kind must be \"fence\" or left out");
  premise.version = *version;
  return premise;
}

void decode_premises(Members& members, Command& command) {
  auto list = members.typed("based_on", &Json::is_array, "a list of {field, version}");
  if (!list) return;
  if (list->as_array().size() > limits::kPremises) {
    throw malformed(fmt::format("based_on has more than {} premises", limits::kPremises));
  }
  command.based_on.emplace();
  for (Json& item : list->as_array()) command.based_on->push_back(decode_premise(item, command.record));
}

bool is_digest(std::string_view text) {
  constexpr std::string_view kPrefix = "sha256:";
  return text.size() == kPrefix.size() + 64 && text.starts_with(kPrefix) &&
         text.find_first_not_of("0123456789abcdef", kPrefix.size()) == std::string_view::npos;
}

/// `name` is `cites` or `basis`.
std::vector<Citation> decode_citations(Members& body, std::string_view name, size_t most) {
  auto list = body.typed(name, &Json::is_array, "a list of {record, digest}");
  if (!list) return {};
  if (list->as_array().size() > most) throw malformed(fmt::format("{} has more than {} items", name, most));
  std::vector<Citation> citations;
  const std::string what = fmt::format("an item of {}", name);
  for (Json& item : list->as_array()) {
    Members members(item, what);
    const Citation& added = citations.emplace_back(
        Citation{decode_record(members), members.label("digest"), name == "cites" ? members.label("store") : ""});
    members.finish();
    if (added.record.empty() || !is_digest(added.digest)) {
      throw malformed(what + " needs a record, and a digest: sha256: and 64 lower-case hex digits");
    }
    if (!added.store.empty() && !is_name(added.store)) throw malformed(in_quotes(added.store) + " cannot name a store");
  }
  return citations;
}

void decode_grant(Members& members, Command& command) {
  command.to = members.text("to").value_or("");
  command.expires_seconds = members.integer("expires_seconds");
  if (command.to.find(':') == std::string::npos || command.to.size() > limits::kIdentityBytes ||
      !is_plain_text(command.to) || command.to.find('*') != std::string::npos) {
    throw malformed("a grant needs `to`: one identity, with no *, as in apikey:deployer");
  }
  if (!command.expires_seconds) throw malformed("a grant needs expires_seconds");
}

void decode_field_write(Members& members, Command& command) {
  command.evidence = members.text("evidence");
  command.invocation = members.typed("invocation", &Json::is_object, "an object");
  if (!command.takes_next) {
    command.cites = decode_citations(members, "cites", limits::kCitations);
    command.basis = decode_citations(members, "basis", limits::kBasisRecords);
    if (command.writes_field()) command.expected_version = members.version("expected_version");
  }
  if (command.carries_value()) command.value = members.take("value");
  if (!command.takes_next) command.seen = parse_handles(members.text("seen").value_or(""));
  if (command.sets_value()) command.answers = members.version("answers");
  if (command.verb == Verb::kGrant) decode_grant(members, command);
  if (command.verb == Verb::kRequest) command.field = members.label("field");
  if (command.verb != Verb::kClaim) return;
  command.lease_seconds = members.integer("lease_seconds");
  command.instance = members.label("instance");
  if (command.takes_next) return;
  command.renew = members.flag("renew");
  command.done = members.flag("done");
}

WriteRequest decode_transaction_write(Json& item) {
  Members members(item, "a write");
  const auto verb = kVerbs.parse(members.label("op"));
  Command target{
      .verb = verb.value_or(Verb::kRedact), .record = decode_record(members), .field = members.label("field")};
  if (!target.writes_field()) throw malformed("each write needs an op: put, append, claim, grant, spend or revoke");
  if (target.record.empty() || target.field.empty()) throw malformed("each write needs a record and a field");
  return {std::move(target), compact(std::move(members).rest())};
}

}  // namespace

Json parse_body(std::string_view text, size_t wrappers) {
  try {
    return text.empty() ? Json::object() : parse_json(text, limits::kNesting + wrappers);
  } catch (const JsonError& error) {
    throw malformed(fmt::format("the body is not valid JSON: {}", error.what()));
  }
}

Command decode_command(Command target, Json body) {
  Command command = std::move(target);
  Members members(body, "the body");
  if (!command.takes_next) command.epoch = members.label("epoch");
  if (!command.takes_next && command.verb != Verb::kRedact) decode_premises(members, command);
  if (command.verb == Verb::kRedact) {
    command.target_seq = members.version("seq");
    command.evidence = members.text("evidence");
  } else if (command.verb == Verb::kCheckpoint) {
    command.value = members.typed("document", &Json::is_object, "an object");
    command.role = members.label("role");
    command.record_version = members.version("record_version");
  } else {
    decode_field_write(members, command);
  }
  members.finish();
  if (command.verb == Verb::kRedact) {
    if (!command.target_seq) throw malformed("the body needs the seq of the row to redact");
  } else if ((command.carries_value() || command.verb == Verb::kCheckpoint) && !command.value) {
    throw malformed(fmt::format("the body needs a {}", command.verb == Verb::kCheckpoint ? "document" : "value"));
  }
  return command;
}

std::vector<WriteRequest> decode_transaction(std::string_view body) {
  Json parsed = parse_body(body, 3);
  Members members(parsed, "the body");
  auto list = members.typed("writes", &Json::is_array, "a list");
  members.finish();
  if (!list || list->as_array().empty() || list->as_array().size() > limits::kTransactionWrites) {
    throw malformed(fmt::format("writes must hold from 1 to {} writes", limits::kTransactionWrites));
  }
  std::vector<WriteRequest> writes;
  try {
    for (Json& item : list->as_array()) writes.push_back(decode_transaction_write(item));
  } catch (Refusal& refusal) {
    refusal.details.add("index", std::ssize(writes));
    throw;
  }
  return writes;
}

void check_label(std::string_view what, std::string_view label) {
  if (label.size() > limits::kLabelBytes) {
    throw Refusal(Code::kTooLarge, fmt::format("{} is longer than {} bytes", what, limits::kLabelBytes));
  }
  if (!is_plain_text(label)) throw malformed(fmt::format("{} must be UTF-8 without control characters", what));
}

void check_id(std::string_view id) {
  check_label("the id", id);
  if (id.empty() || id.find('/') != std::string_view::npos) throw malformed("the id must not be empty or hold a /");
}

const Field& known_field(const RecordClass& definition, std::string_view name) {
  const Field* field = definition.field(name);
  if (field != nullptr) return *field;
  std::vector<std::string_view> names;
  names.reserve(definition.fields.size());
  for (const Field& known : definition.fields) names.push_back(known.name);
  throw malformed(fmt::format("the class {} has no field {}; its fields are: {}", definition.name, in_quotes(name),
                              some_of(names)));
}

std::chrono::seconds checked_wait(std::optional<int64_t> wait_seconds) {
  const int64_t seconds = wait_seconds.value_or(0);
  if (seconds < 0 || seconds > limits::kWaitSeconds) {
    throw malformed(fmt::format("wait_seconds must be from 0 to {}", limits::kWaitSeconds));
  }
  return std::chrono::seconds(seconds);
}

void check_names(const Catalog& catalog, const RecordClass& definition, const Command& command) {
  if (!command.takes_next) {
    const std::string_view id = id_of(command.record);
    check_id(id);
    // A redaction must reach records from before the pattern changed.
    if (command.verb != Verb::kRedact && definition.matches_id && !definition.matches_id(id)) {
      throw malformed("id does not match the class idPattern");
    }
  }
  if (command.names_field()) known_field(definition, command.field);
  for (const Handle& handle : command.seen) {
    check_id(id_of(handle.record));
    if (!catalog.find(class_of(handle.record))) {
      throw malformed(fmt::format("seen names the unknown class {}", in_quotes(class_of(handle.record))));
    }
  }
  for (const Citation& seen : command.basis) {
    if (!catalog.find(class_of(seen.record))) {
      throw malformed(fmt::format("the basis names the unknown class {}", in_quotes(class_of(seen.record))));
    }
  }
  for (const Premise& premise : command.premises()) {
    if (!premise.record.empty() && !catalog.find(class_of(premise.record))) {
      throw malformed(fmt::format("a premise names the unknown class {}", in_quotes(class_of(premise.record))));
    }
    known_field(catalog.of_premise(premise.record, definition), premise.field);
  }
}

}  // namespace kslate
