#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <array>
#include <fstream>
#include <system_error>

#include "base/address.h"
#include "base/crypto.h"
#include "base/environment.h"
#include "base/text.h"
#include "cli/heads.h"
#include "client/citation_check.h"
#include "client/export_check.h"
#include "terminal/input.h"

namespace kslate::cli {
namespace {

using OtherStores = std::map<std::string, std::unique_ptr<Client>>;

/// The credentials for another store's gateway. It needs its own token, since its operator could misuse this gateway's.
ClientCredentials credentials_for(const std::string& name, const std::string& url, const Input& input) {
  ClientCredentials credentials = credentials_of(input);
  const std::string variable =
      "KSLATE_APIKEY_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}, {".", "_"}}));
  const std::string token = environment(variable.c_str());
  if (token.empty() && without_closing_slashes(url) == without_closing_slashes(server_of(input))) return credentials;
  if (token.empty() && credentials.certificate_file.empty())
    throw UsageError(fmt::format("set {} to your token for the gateway of {}", variable, name));
  credentials.token = token;
  credentials.token_file.clear();
  return credentials;
}

OtherStores open_others(const Input& input) {
  OtherStores stores;
  for (const std::string& pair : input.all("--with")) {
    const std::string name = pair.substr(0, pair.find('='));
    if (!is_name(name) || name.size() + 1 >= pair.size() || stores.contains(name)) {
      throw UsageError("give --with once for each store, as NAME=DIR_OR_URL");
    }
    const std::string place = pair.substr(name.size() + 1);
    const bool is_gateway = place.starts_with("http://") || place.starts_with("https://");
    stores.emplace(name, is_gateway ? http_client(place, credentials_for(name, place, input)) : read_store(place));
  }
  return stores;
}

void read_export_file(const std::string& argument, ExportCheck& check) {
  const std::string path = input_path(argument);
  std::ifstream file(path, std::ios::binary);
  std::array<char, 64 << 10> block{};
  while (file.read(block.data(), block.size()).gcount() > 0)
    check.take({block.data(), static_cast<size_t>(file.gcount())});
  if (!file.eof()) throw std::system_error(errno, std::generic_category(), "cannot read " + path);
}

/// A gateway compares its state with the rows, and this process checks the rows for itself.
Json verify_chain(const Input& input, CitationCheck& citations) {
  const std::string expected = input.text("--expect");
  bool met_expected = expected.empty();
  std::vector<ForeignCitation> cited;
  ExportCheck check([&](const CheckedRow& row, std::string_view) {
    met_expected = met_expected || row.digest == expected;
    add_foreign_citations(row.row, cited);
  });
  if (input.text("--file").empty()) {
    const Call call = call_for(op<api::Verify>(), input);
    const auto client = connect(input);
    client->ask(call);
    client->ask(call_for(op<api::Export>(), input), [&](std::string_view bytes) { check.take(bytes); });
  } else {
    read_export_file(input.text("--file"), check);
  }
  const RecordState& state = check.finish();
  if (!met_expected) {
    throw chain_broken(state.seq, Damage::kLink,
                       fmt::format("no row has the digest {}, so the chain was cut short or rewritten", expected));
  }
  for (const ForeignCitation& citation : cited) citations.check(citation);
  if (!input.wants_json()) {
    print_line(fmt::format("ok: {}, {}, head {}", state.record, counted(state.seq, "row", "rows"), state.head),
               Colour::kGreen);
  }
  return Json::object({{"ok", true}, {"record", state.record}, {"rows", state.seq}, {"head", state.head}});
}

/// Throws unless the store extends the head that `--since` names. Returns that head and the store's own.
std::pair<Head, Head> check_since(const Input& input, Client& store) {
  const std::vector<PublicKey> keys = public_keys_of(input);
  const Note saved = read_head_file(input.text("--since"));
  if (!keys.empty()) saved.signer_among(keys, "the saved head");
  const OfferedHead offered = fetch_head(store, saved.head);
  if (!keys.empty() && input.text("--store").empty()) offered.note.signer_among(keys, "the gateway's head");
  if (Check conflict = offered.check_extends(saved.head)) throw std::move(*conflict);
  return {saved.head, offered.note.head};
}

Json verify_store(const Input& input, CitationCheck& citations) {
  if (!input.text("--expect").empty() || !input.text("--epoch").empty())
    throw UsageError("--expect and --epoch need a RECORD");
  const auto store = connect(input);
  const auto heads = input.has("--since") ? std::optional(check_since(input, *store)) : std::nullopt;
  const auto [chains, rows, skipped] = verify_whole_store(*store, citations);
  if (chains == 0 && skipped > 0)
    throw Refusal(Code::kScopeDenied, "nothing was verified: you may read no record whole");
  const Expiries expiries = verify_tree(*store);
  const std::map<std::string, int64_t>& expired = expiries.by_class;
  // Honest rows go early once a clock has been set back, so this fails only the stricter check.
  const Check early = expiries.check_due(system_now());
  if (early && heads) throw Refusal(*early);

  Json result = Json::object({{"ok", true}, {"chains", chains}, {"rows", rows}, {"skipped", skipped}});
  std::vector<std::string> remarks;
  if (heads) {
    const auto& [saved, now] = *heads;
    result.add("since", saved.root.size).add("size", now.root.size);
    remarks.push_back(fmt::format("the store extends the saved head, from {} to {}, with none missing",
                                  counted(saved.root.size, "row", "rows"), now.root.size));
    if (!input.has(kPublicKey.name)) remarks.back() += "; signatures not checked";
    if (now.restore && now.restore != saved.restore) {
      result.add("restored_at", format_time(now.restore->at));
      remarks.push_back("it was " + describe(*now.restore));
    }
  }
  if (early) {
    result.add("expired_early_until", format_time(*expiries.last_due));
    remarks.push_back(early->message);
  }
  if (!expired.empty()) result.add("expired", to_json(expired));
  for (const auto& [class_name, count] : expired)
    remarks.push_back(fmt::format("{} of {} expired", counted(count, "row", "rows"), class_name));
  if (skipped > 0)
    remarks.push_back(fmt::format("skipped {} that you may not read whole", counted(skipped, "chain", "chains")));
  if (input.wants_json()) return result;
  print_line(fmt::format("ok: {}, {}", counted(chains, "chain", "chains"), counted(rows, "row", "rows")),
             Colour::kGreen);
  for (const std::string& remark : remarks) print_line(remark);
  return result;
}

void export_rows(const Input& input) {
  const Call call = call_for(op<api::Export>(), input);
  ExportCheck check([](const CheckedRow&, std::string_view line) { print_json_text(line); });
  connect(input)->ask(call, [&](std::string_view bytes) { check.take(bytes); });
  check.finish();
}

void verify(const Input& input) {
  if (input.has("--proof")) return verify_proof(input);
  if (input.has(kPublicKey.name) && !input.has("--since")) throw UsageError("--public-key needs --since or --proof");
  OtherStores others = open_others(input);
  CitationCheck citations(
      [&](const std::string& name) { return others.contains(name) ? others.at(name).get() : nullptr; });
  const bool whole = input.text("RECORD").empty() && input.text("--file").empty();
  Json result = whole ? verify_store(input, citations) : verify_chain(input, citations);
  if (citations.checked() + citations.unchecked() > 0) {
    result.add("citations_checked", citations.checked()).add("citations_unchecked", citations.unchecked());
  }
  if (input.wants_json()) return print_json(result);
  if (citations.checked() > 0) {
    print_line(fmt::format("checked {} into other stores", counted(citations.checked(), "citation", "citations")));
  }
  if (citations.unchecked() > 0) {
    print_line(fmt::format("could not check {} into other stores; give --with NAME=DIR_OR_URL",
                           counted(citations.unchecked(), "citation", "citations")));
  }
}

void digest(const Input& input) {
  const std::string file = input.text("FILE", "-");
  const std::string digest = digest_of(canonical(json_argument(input_path(file), read_text(file))));
  if (input.wants_json()) return print_json(Json::object({{"digest", digest}}));
  print_line(digest);
}

}  // namespace

void add_audit_commands(Commands& commands) {
  commands.push_back({"Audit", "export", "Print a record's rows as JSON Lines",
                      record_arguments() + Arguments{kArchiveEpoch}, export_rows});
  const Arguments what{
      {"RECORD", "CLASS/ID", Argument::kOptional},
      excluding("RECORD", file_argument("--file", "An export; - reads standard input")),
      {"--expect", "A digest, as from a receipt, that the chain must hold", Argument::kOptional, "DIGEST"}};
  const Argument others{"--with", "Another store that rows cite; may be repeated", Argument::kMany, "NAME=DIR_OR_URL"};
  Argument proof = file_argument("--proof", "A file from `kslate prove`; no gateway is needed");
  proof.excludes = {"RECORD", "--file", "--expect", "--since", "--store", "--with", "--epoch"};
  Argument since = file_argument("--since", "A saved head, which the store must extend");
  since.excludes = {"RECORD", "--file"};
  const Arguments heads{since, proof, kPublicKey,
                        needing("--proof", file_argument("--head", "Your own copy of the proof's head"))};
  commands.push_back({"Audit", "verify", "Check a record, an export, a proof, or the whole store",
                      what + client_arguments() + Arguments{others, kArchiveEpoch} + heads, verify});
  commands.push_back({"Audit",
                      "digest",
                      "Print the digest of a JSON document's canonical form",
                      {{"FILE", "Standard input by default", Argument::kOptional}, kJson},
                      digest});
}

}  // namespace kslate::cli
