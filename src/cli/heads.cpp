#include "cli/heads.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "api/heads.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/row_text.h"
#include "terminal/input.h"

namespace kslate::cli {
namespace {

/// Room for the largest row, even if someone has indented it.
constexpr size_t kProofBytes = 32 << 20;

/// A store that this process has opened gives unsigned heads, so they are signed here.
std::string signed_here(const Input& input, const std::string& head) {
  const std::string file = input.text("--signing-key");
  return file.empty() ? head : signed_note(head, SigningKey::read(read_text(file), file));
}

void head(const Input& input) {
  const Note note = fetch_head(*connect(input));
  const std::string text = signed_here(input, note.text());
  if (input.wants_json()) return print_json(Json::object({{"head", text}, {"size", note.head.root.size}}));
  fmt::print("{}", text);
}

void prove(const Input& input) {
  Call call = call_for(op<api::Prove>(), input);
  call.members.set("seq", *input.count("SEQ"));
  const auto own = input.has("--head") ? std::optional(read_head_file(input.text("--head"))) : std::nullopt;
  const auto store = connect(input);
  if (own) {
    if (Check conflict = fetch_head(*store, own->head).check_extends(own->head)) throw std::move(*conflict);
    call.members.set("size", own->head.root.size);
  }
  Json proof = store->ask(call);
  proof.set("head", own ? own->text() : signed_here(input, proof.at("head").as_string()));
  check_proof(proof);
  print_json_text(compact(proof));
}

ProvenRow read_proof(const std::string& argument) {
  const std::string path = input_path(argument);
  try {
    return check_proof(parse_json(without_bom(read_file(path, kProofBytes))));
  } catch (const JsonError& error) {
    throw std::runtime_error(
        fmt::format("{} is not a proof in UTF-8, as `kslate prove` prints it: {}", path, error.what()));
  }
}

}  // namespace

std::vector<PublicKey> public_keys_of(const Input& input) {
  const std::string file = input.text(kPublicKey.name);
  return input.has(kPublicKey.name) ? PublicKey::read(read_text(file), file) : std::vector<PublicKey>();
}

Note read_head_file(const std::string& argument) {
  const std::string path = input_path(argument);
  const std::string text = read_text(argument);
  return Note::read(absl::StripLeadingAsciiWhitespace(text).substr(0, 1) == "{"
                        ? std::string(json_argument(path, text).text("head"))
                        : text,
                    path);
}

void verify_proof(const Input& input) {
  const std::vector<PublicKey> keys = public_keys_of(input);
  // Anyone can make up a row, and a head to go with it.
  if (keys.empty() && !input.has("--head"))
    throw UsageError("give --public-key, or --head with your own copy of the proof's head");
  const ProvenRow proven = read_proof(input.text("--proof"));
  const Head& head = proven.note.head;
  if (input.has("--head") && read_head_file(input.text("--head")).head != head)
    throw history_broken("proof", "the proof is for another head; `kslate prove --head` makes one for yours");
  const std::string signer = keys.empty() ? "" : proven.note.signer_among(keys, "the proof's head").label();
  if (input.wants_json()) {
    Json result = Json::object({{"ok", true},
                                {"row", proven.row.shown()},
                                {"store", head.store},
                                {"index", proven.index},
                                {"size", head.root.size}});
    return print_json(signer.empty() ? result : result.add("signed_by", signer));
  }
  print_whole_row(proven.row);
  print_line(fmt::format("ok: this is row {} of {} in the store {}, {}", proven.index + 1, head.root.size, head.store,
                         signer.empty() ? "by your head" : "signed by " + signer),
             Colour::kGreen);
}

void add_head_commands(Commands& commands) {
  const Argument signing_key = needing("--store", file_argument("--signing-key", "With --store: sign with these keys"));
  commands.push_back({"Audit", "head", "Print a head, which commits to the store's whole history so far",
                      client_arguments() + Arguments{signing_key}, head});
  const Arguments own{
      required(number_argument("SEQ", "The row's seq, as `history --json` numbers it", 1)), kArchiveEpoch, signing_key,
      excluding("--signing-key", file_argument("--head", "Prove it for this saved head, and not for a new one"))};
  commands.push_back({"Audit", "prove", "Print a file that shows one row to someone with only the public key",
                      record_arguments() + own, prove});
}

}  // namespace kslate::cli
