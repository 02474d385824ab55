// What an auditor's or a gateway's machine reads from strangers: heads, keys, proofs, traces, exports and tokens.
#include "client/export_check.h"
#include "client/head_check.h"
#include "identity/jwt.h"
#include "target.h"
#include "tree/trace.h"

namespace kslate::fuzz {
namespace {

void try_head(std::string_view input) {
  Note note;
  if (!accepts([&] { note = Note::read(input, "head"); })) return;
  const Note again = Note::read(note.text(), "head");
  require(again.head == note.head && again.text() == note.text() && note.head.text() == note.body, note.text());
  static const std::vector<PublicKey> stranger{SigningKey::generate().public_key()};
  require(!accepts<Refusal>([&] { note.signer_among(stranger, "head"); }), note.text());
}

void try_keys(std::string_view input) {
  std::vector<PublicKey> keys;
  if (accepts([&] { keys = PublicKey::read(input, "keys"); }))
    require(!keys.front().has_signed("text\n", input), "a key's line passes for a signature");
  std::vector<SigningKey> signers;
  if (!accepts([&] { signers = SigningKey::read(input, "keys"); })) return;
  const PublicKey key = PublicKey::read(signers.front().public_key().line(), "keys").front();
  require(key.has_signed("text\n", signers.front().signature_line("text\n")), key.line());
}

void try_proof(std::string_view input) {
  accepts([&] { accepts<Refusal>([&] { check_proof(parse_json(input)); }); });
}

void try_export(std::string_view input) {
  ExportCheck check([](const CheckedRow&, std::string_view) {});
  const auto take_all = [&] {
    check.take(input);
    check.finish();
  };
  accepts([&] { accepts<Refusal>(take_all); });
}

void try_token(std::string_view input) {
  accepts<JsonError>([&] { KeySet(parse_json(input)).size(); });
  if (const std::optional<Jwt> token = Jwt::parse(input)) {
    token->issuer();
    token->header_fault();
    token->claims_fault({"kslate"}, Timestamp(std::chrono::seconds(1'800'000'000)));
  }
}

void try_times(std::string_view input) {
  if (const auto time = parse_time(input)) format_time(*time);
  if (const auto duration = parse_duration(input))
    require(parse_duration(format_duration(*duration)) == duration, input);
}

}  // namespace

void try_input(std::string_view input) {
  try_head(input);
  try_keys(input);
  try_proof(input);
  try_export(input);
  try_token(input);
  try_times(input);
  Trace::read(input);
  Trace::read(Leaf{.header = std::string(input)}.trace());
}

}  // namespace kslate::fuzz
