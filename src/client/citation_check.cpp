#include "client/citation_check.h"

#include <fmt/format.h>

#include "client/export_check.h"

namespace kslate {
namespace {

bool is_not_found(const Reply& reply) { return reply.status == kind_of(Code::kNotFound).http_status; }

/// Of the record's live chain, and of its latest archive.
std::set<std::string> applied_digests(Client& store, const std::string& record) {
  std::set<std::string> digests;
  const auto add_chain = [&](const std::string& epoch) {
    ExportCheck check([&](const CheckedRow& row, std::string_view) {
      if (row.row.applied()) digests.insert(row.digest);
    });
    Call call = call_on(Op::kExport, record);
    if (!epoch.empty()) call.query["epoch"] = epoch;
    Reply reply = store.send(call, [&](std::string_view bytes) { check.take(bytes); });
    if (is_not_found(reply)) return;
    if (reply.refused()) throw Refused(std::move(reply.body));
    check.finish();
  };
  add_chain("");
  const Reply archive = store.send(call_on(Op::kGetArchive, record), {});
  if (!archive.refused()) add_chain(std::string(archive.body.at("snapshot").text("epoch")));
  return digests;
}

}  // namespace

void CitationCheck::check(const ForeignCitation& cited) {
  const auto& [record, digest, store_name] = cited.citation;
  Client* store = stores_(store_name);
  ++(store == nullptr ? unchecked_ : checked_);
  if (store == nullptr) return;
  auto known = digests_.find({store_name, record});
  if (known == digests_.end())
    known = digests_.emplace(std::pair(store_name, record), applied_digests(*store, record)).first;
  if (known->second.contains(digest)) return;
  throw Refusal(Code::kBadCitation,
                fmt::format("row {} of {} cites {} in the store {}, which has no applied row {}", cited.seq,
                            cited.record, record, store_name, digest),
                to_json(cited));
}

StoreTally verify_whole_store(Client& store, CitationCheck& citations) {
  Call call{.op = Op::kVerifyStore};
  StoreTally tally;
  do {
    const Json page = store.ask(call);
    tally.chains += page.at("chains").as_int64();
    tally.rows += page.at("rows").as_int64();
    tally.skipped += page.at("skipped").as_int64();
    if (const Json* found = page.find("foreign_citations")) {
      for (const Json& item : found->as_array()) citations.check(from_json<ForeignCitation>(item));
    }
    call.query["cursor"] = page.text("next");
  } while (!call.query["cursor"].empty());
  return tally;
}

}  // namespace kslate
