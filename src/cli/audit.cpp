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
#include "cli/commands.h"
#include "cli/gateway.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "client/citation_check.h"
#include "client/export_check.h"

namespace kslate::cli {
namespace {

using OtherStores = std::map<std::string, Gateway>;

/// Another gateway's operator could use this one's token, so it gets a token of its own.
ClientCredentials credentials_for(const std::string& name, const std::string& url, const Arguments& arguments) {
  ClientCredentials credentials = arguments.credentials;
  const std::string variable =
      "KSLATE_APIKEY_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}, {".", "_"}}));
  const std::string token = environment(variable.c_str());
  if (token.empty() && without_closing_slashes(url) == without_closing_slashes(arguments.server)) return credentials;
  if (token.empty() && credentials.certificate_file.empty())
    throw UsageError(fmt::format("set {} to your token for the gateway of {}", variable, name));
  credentials.token = token;
  credentials.token_file.clear();
  return credentials;
}

OtherStores open_others(const Arguments& arguments) {
  OtherStores stores;
  for (const std::string& pair : arguments.with) {
    const std::string name = pair.substr(0, pair.find('='));
    if (!is_name(name) || name.size() + 1 >= pair.size() || stores.contains(name)) {
      throw UsageError("give --with once for each store, as NAME=DIR_OR_URL");
    }
    const std::string place = pair.substr(name.size() + 1);
    const bool is_gateway = place.starts_with("http://") || place.starts_with("https://");
    stores.emplace(name,
                   Arguments{.server = place,
                             .credentials = is_gateway ? credentials_for(name, place, arguments) : ClientCredentials(),
                             .store = is_gateway ? "" : place});
  }
  return stores;
}

Call chain_call(Op op, const Arguments& arguments) {
  Call call = call_for(op, arguments);
  add_query(call, "epoch", arguments.epoch);
  return call;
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
Json verify_chain(const Arguments& arguments, CitationCheck& citations) {
  bool met_expected = arguments.expect.empty();
  std::vector<ForeignCitation> cited;
  ExportCheck check([&](const CheckedRow& row, std::string_view) {
    met_expected = met_expected || row.digest == arguments.expect;
    add_foreign_citations(row.row, cited);
  });
  if (arguments.file.empty()) {
    const Call call = chain_call(Op::kVerify, arguments);
    Gateway gateway(arguments);
    gateway.ask(call);
    gateway.ask(chain_call(Op::kExport, arguments), [&](std::string_view bytes) { check.take(bytes); });
  } else {
    read_export_file(arguments.file, check);
  }
  const RecordState& state = check.finish();
  if (!met_expected) {
    throw chain_broken(
        state.seq, Damage::kLink,
        fmt::format("no row has the digest {}, so the chain was cut short or rewritten", arguments.expect));
  }
  for (const ForeignCitation& citation : cited) citations.check(citation);
  if (!arguments.json) {
    print_line(fmt::format("ok: {}, {}, head {}", state.record, counted(state.seq, "row", "rows"), state.head),
               Colour::kGreen);
  }
  return Json::object({{"ok", true}, {"record", state.record}, {"rows", state.seq}, {"head", state.head}});
}

Json verify_store(const Arguments& arguments, CitationCheck& citations) {
  if (!arguments.expect.empty() || !arguments.epoch.empty()) throw UsageError("--expect and --epoch need a RECORD");
  const auto [chains, rows, skipped] = verify_whole_store(Gateway(arguments).client(), citations);
  if (chains == 0 && skipped > 0)
    throw Refusal(Code::kScopeDenied, "nothing was verified: you may read no record whole");
  if (!arguments.json) {
    print_line(fmt::format("ok: {}, {}", counted(chains, "chain", "chains"), counted(rows, "row", "rows")),
               Colour::kGreen);
    if (skipped > 0)
      print_line(fmt::format("skipped {} that you may not read whole", counted(skipped, "chain", "chains")));
  }
  return Json::object({{"ok", true}, {"chains", chains}, {"rows", rows}, {"skipped", skipped}});
}

}  // namespace

void export_rows(const Arguments& arguments) {
  const Call call = chain_call(Op::kExport, arguments);
  ExportCheck check([](const CheckedRow&, std::string_view line) { print_json_text(line); });
  Gateway(arguments).ask(call, [&](std::string_view bytes) { check.take(bytes); });
  check.finish();
}

void verify(const Arguments& arguments) {
  OtherStores others = open_others(arguments);
  CitationCheck citations(
      [&](const std::string& name) { return others.contains(name) ? &others.at(name).client() : nullptr; });
  const bool whole = arguments.record.empty() && arguments.file.empty();
  Json result = whole ? verify_store(arguments, citations) : verify_chain(arguments, citations);
  if (citations.checked() + citations.unchecked() > 0) {
    result.add("citations_checked", citations.checked()).add("citations_unchecked", citations.unchecked());
  }
  if (arguments.json) return print_json(result);
  if (citations.checked() > 0) {
    print_line(fmt::format("checked {} into other stores", counted(citations.checked(), "citation", "citations")));
  }
  if (citations.unchecked() > 0) {
    print_line(fmt::format("could not check {} into other stores; give --with NAME=DIR_OR_URL",
                           counted(citations.unchecked(), "citation", "citations")));
  }
}

void digest(const Arguments& arguments) {
  const std::string file = arguments.file.empty() ? "-" : arguments.file;
  const std::string digest = digest_of(canonical(json_argument(input_path(file), read_text(file))));
  arguments.json ? print_json(Json::object({{"digest", digest}})) : print_line(digest);
}

}  // namespace kslate::cli
