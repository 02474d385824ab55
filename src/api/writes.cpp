#include "api/writes.h"

#include <fmt/format.h>

#include "base/text.h"

namespace kslate::api {
namespace {

constexpr Parameter kValue{"value", "", "The value, of the field's type.", true};
constexpr Parameter kAction{"value", "", "The exact action.", true};
constexpr Parameter kEvidence{"evidence", "string", "What the write rests on, in words."};
constexpr Parameter kInvocation{"invocation", "object",
                                "What produced the write, such as a model or run. Never checked."};
constexpr Parameter kBasedOn{"based_on", "array",
                             "The versions that the write rests on. It is refused if one has moved."};
constexpr Parameter kSeen{"seen", "string",
                          "The `seen` of each answer that you decided on, separated by spaces. The write rests on "
                          "just what those showed of their records."};
constexpr Parameter kEpoch{"epoch", "string", "Refuses the write if the record has another epoch."};
constexpr Parameter kCites{"cites", "array", "The rows that the write means, by record and digest."};
constexpr Parameter kBasis{
    "basis", "array", "The record digests that the writer saw, as a view gives them. It is refused if one has moved."};
constexpr Parameter kExpected{"expected_version", "integer", "The field's version as last read; 0 if it was unwritten.",
                              false, 0};
constexpr Parameter kRequiredExpected{kExpected.name, kExpected.type, kExpected.description, true, 0};
/// `expected_version` where it does not apply. It is decoded all the same, so that the rules can explain the mistake.
constexpr Parameter kMisplacedExpected{kExpected.name, kExpected.type, "", false, 0};
constexpr Parameter kAnswers{"answers", "integer", "The request, for this field, that the write accepts.", false, 0};
constexpr Parameter kLease{"lease_seconds", "integer", "Up to 86400; the field's lease by default. 0 releases."};
constexpr Parameter kInstance{"instance", "string", "Tells apart holders that share an identity."};

/// Adds the members by which a write says what it rests on.
Members with_grounds(Write& write, Members own) {
  Command& command = write.command;
  own.insert(own.end(), {{kEvidence, &write.payload.evidence},
                         {kBasedOn, &command.based_on},
                         {kSeen, &command.seen},
                         {kInvocation, &write.payload.invocation},
                         {kEpoch, &command.epoch},
                         {kCites, &command.cites},
                         {kBasis, &command.basis}});
  return own;
}

bool is_one_identity(const std::string& text) {
  return text.find(':') != std::string::npos && text.size() <= limits::kIdentityBytes && is_plain_text(text) &&
         text.find('*') == std::string::npos;
}

void require_value(const Payload& payload, std::string_view name = "value") {
  if (!payload.value) throw malformed(fmt::format("the body needs a {}", name));
}

template <class... Typed>
std::optional<Write> decode_one_of(std::string_view name, Json& given, const std::string& record) {
  std::optional<Write> write;
  const auto decode = [&]<class Named>(std::type_identity<Named>) {
    if (name != Named::kRoute.name) return;
    try {
      write = std::any_cast<Named>(op<Named>()->decode(std::move(given), record));
    } catch (const Refusal& fault) {
      write.emplace(Named()).fault = fault;
    }
  };
  (decode(std::type_identity<Typed>()), ...);
  return write;
}

}  // namespace

Members Put::members() {
  return with_grounds(*this,
                      {{kValue, &payload.value}, {kExpected, &command.expected_version}, {kAnswers, &command.answers}});
}

void Put::check() const { require_value(payload); }

Members Append::members() {
  return with_grounds(
      *this, {{kValue, &payload.value}, {kMisplacedExpected, &command.expected_version}, {kAnswers, &command.answers}});
}

void Append::check() const { require_value(payload); }

Members Claim::members() {
  return with_grounds(
      *this,
      {{kLease, &own().lease_seconds},
       {{"renew", "boolean", "Extend the caller's lease and keep the version."}, &own().renew},
       {{"done", "boolean", "With a release: the task is finished."}, &own().done},
       {{"error", "string", "With a release: why the attempt failed. The task keeps it."}, &error},
       {{"postpone_seconds", "integer",
         "With a release: nothing failed, so use up no attempt, and offer the task again after this long.", false, 0},
        &own().postpone_seconds},
       {kInstance, &own().instance},
       {kExpected, &command.expected_version}});
}

void Claim::check() {
  own().has_error = error.has_value();
  if (error) payload.value = std::move(*error);
}

Members control_members(Write& write) {
  return {{{"evidence", "string", "Why.", true}, &write.payload.evidence},
          {kExpected, &write.command.expected_version},
          {kEpoch, &write.command.epoch}};
}

Members Delete::members() {
  return {{{"evidence", "string", "Why. It is kept, so do not repeat what is to be erased.", true}, &payload.evidence}};
}

Members StopOrder::members() {
  return {{{"identity", "string", "The identity, as in apikey:agent/a.", true}, &identity},
          {{"instance", "string", "Only this instance of it."}, &instance},
          {{"evidence", "string", "Why.", true}, &evidence}};
}

Members UnstopCaller::members() {
  Members all = StopOrder::members();
  all.push_back(
      {{"stopped_at", "string", "The `at` of the stop that you saw. If another has replaced it, this is STALE."},
       &stopped_at});
  return all;
}

void StopOrder::check() const {
  if (!is_one_identity(identity.value_or(""))) throw malformed("name one identity, with no *, as in apikey:agent/a");
  if (is_blank(evidence.value_or(""))) throw Refusal(Code::kEvidenceRequired, "this needs evidence: say why");
  if (evidence->size() > limits::kUntrustedEvidenceBytes)
    throw Refusal(Code::kTooLarge, fmt::format("evidence is longer than {} bytes", limits::kUntrustedEvidenceBytes));
}

Members Grant::members() {
  return with_grounds(
      *this,
      {{kAction, &payload.value},
       {{"to", "string", "The identity that may spend it, or role:NAME for any holder of that role.", true}, &own().to},
       {{"expires_seconds", "integer", "How long it stays good, up to 366 days.", true}, &own().expires_seconds},
       {kRequiredExpected, &command.expected_version},
       {kAnswers, &command.answers}});
}

void Grant::check() {
  if (!is_one_identity(own().to.value_or("")))
    throw malformed("a grant needs `to`: one identity, with no *, as in apikey:deployer, or role:NAME");
  if (!own().expires_seconds) throw malformed("a grant needs expires_seconds");
  require_value(payload);
}

Members Spend::members() {
  return with_grounds(*this, {{kAction, &payload.value}, {kExpected, &command.expected_version}});
}

void Spend::check() const { require_value(payload); }

Members Revoke::members() { return with_grounds(*this, {{kRequiredExpected, &command.expected_version}}); }

Members RequestValue::members() {
  return with_grounds(*this,
                      {{{"field", "string", "The field's name.", true}, &command.field}, {kValue, &payload.value}});
}

void RequestValue::check() const { require_value(payload); }

Members Decline::members() { return with_grounds(*this, {}); }

Members Checkpoint::members() {
  return {{{"document", "object", "What a successor needs in order to go on.", true}, &payload.value},
          {kRole, &own().role},
          {{"record_version", "integer", "How far the caller had read; the current version by default.", false, 0},
           &own().record_version},
          {kBasedOn, &command.based_on},
          {kEpoch, &command.epoch}};
}

void Checkpoint::check() const { require_value(payload, "document"); }

Members Redact::members() {
  return {{{"seq", "integer", "The row.", true, 0}, &own().seq},
          {{"evidence", "string", "Why. Do not repeat the secret.", true}, &payload.evidence},
          {kArchiveEpoch, &command.epoch}};
}

void Redact::check() {
  if (!own().seq) throw malformed("the body needs the seq of the row to redact");
}

Members ClaimNext::members() {
  return {{{kWhere.name, "object", kWhere.description}, &where},
          {{"read", "boolean", "Also read the record, into `snapshot`."}, &read},
          {kLease, &own().lease_seconds},
          {kInstance, &own().instance},
          {kWait, &wait_seconds},
          {kEvidence, &payload.evidence},
          {kInvocation, &payload.invocation}};
}

Members Transaction::members() {
  return {{{"writes", "array",
            "Up to 64, each with `op` (put, append, claim, grant, spend or revoke), `record`, `field` and that write's "
            "members.",
            true},
           &writes}};
}

void Transaction::check() const {
  if (writes.empty()) throw malformed(fmt::format("writes must hold from 1 to {} writes", limits::kTransactionWrites));
}

std::optional<Write> decode_transaction_write(std::string_view name, Json given, const std::string& record) {
  return decode_one_of<Put, Append, Claim, Grant, Spend, Revoke>(name, given, record);
}

}  // namespace kslate::api
