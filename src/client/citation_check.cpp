#include "client/citation_check.h"

#include <fmt/format.h>

#include "api/reads.h"
#include "client/export_check.h"

namespace kslate {
namespace {

/// Adds the digests of the applied rows in one life of the record: that of `epoch`, or the live one if it is empty.
void add_applied_digests(Client& store, const std::string& record, const std::string& epoch,
                         std::set<std::string>& digests) {
  ExportCheck check([&](const CheckedRow& row, std::string_view) {
    if (row.row.applied()) digests.insert(row.digest);
  });
  Call call = call_on(op<api::Export>(), record);
  if (!epoch.empty()) call.members.add("epoch", epoch);
  Reply reply = store.send(call, [&](std::string_view bytes) { check.take(bytes); });
  if (reply.refused_with(Code::kNotFound)) return;
  if (reply.refusal) throw std::move(*reply.refusal);
  check.finish();
}

/// The record's epochs, found through its class's history; empty if the record has no archive.
std::set<std::string> epochs_of(Client& store, const std::string& record) {
  std::set<std::string> epochs;
  if (store.send(call_on(op<api::GetArchive>(), record), {}).refusal) return epochs;
  const Call call{.op = op<api::ClassHistory>(), .class_name = std::string(class_of(record))};
  store.for_each(call, "rows", [&](const Json& row) {
    if (row.text("record") == record) epochs.emplace(row.text("epoch"));
  });
  return epochs;
}

}  // namespace

void CitationCheck::check(const ForeignCitation& cited) {
  const auto& [record, digest, store_name] = cited.citation;
  Client* store = stores_(store_name);
  ++(store == nullptr ? unchecked_ : checked_);
  if (store == nullptr) return;
  const auto [known, is_new] = digests_.try_emplace({store_name, record});
  if (is_new) add_applied_digests(*store, record, "", known->second);
  if (known->second.contains(digest)) return;
  for (const std::string& epoch : epochs_of(*store, record)) add_applied_digests(*store, record, epoch, known->second);
  if (known->second.contains(digest)) return;
  throw Refusal(Code::kBadCitation,
                fmt::format("row {} of {} cites {} in the store {}, which has no applied row {}", cited.seq,
                            cited.record, record, store_name, digest),
                to_json(cited));
}

StoreTally verify_whole_store(Client& store, CitationCheck& citations) {
  Call call{.op = op<api::VerifyStore>()};
  StoreTally tally;
  store.for_each_page(call, [&](const Json& page) {
    tally.chains += page.at("chains").as_int64();
    tally.rows += page.at("rows").as_int64();
    tally.skipped += page.at("skipped").as_int64();
    if (const Json* found = page.find("foreign_citations")) {
      for (const Json& item : found->as_array()) citations.check(from_json<ForeignCitation>(item));
    }
    return true;
  });
  return tally;
}

}  // namespace kslate
