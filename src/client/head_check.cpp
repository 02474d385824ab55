#include "client/head_check.h"

#include <fmt/core.h>

#include "api/heads.h"
#include "tree/encoding.h"

namespace kslate {
namespace {

constexpr std::string_view kGatewaysHead = "the gateway's answer";
constexpr std::chrono::minutes kClockSkew{5};

/// A path that cannot be read is taken as empty, and so proves nothing that an empty one would not.
merkle::Path path_in(const Json& answer) {
  const Json* path = answer.find("path");
  return path == nullptr ? merkle::Path()
                         : hashes_in(from_json<std::vector<std::string>>(*path)).value_or(merkle::Path());
}

}  // namespace

Note fetch_head(Client& store) { return Note::read(store.ask({.op = op<api::GetHead>()}).text("head"), kGatewaysHead); }

OfferedHead fetch_head(Client& store, const Head& saved) {
  const Json answer = store.ask({.op = op<api::GetHead>(), .members = Json::object({{"since", saved.root.size}})});
  return {Note::read(answer.text("head"), kGatewaysHead),
          {path_in(answer), hash_in(answer.text("expiries_then")), answer.find("is_backup") != nullptr}};
}

Check Expiries::check_due(Timestamp now) const {
  if (last_due <= now + kClockSkew) return {};
  return history_broken("early", fmt::format("rows have gone that were not due to expire until {}. Either the store's "
                                             "clock has been set back, or they were removed",
                                             format_time(*last_due)));
}

Expiries verify_tree(Client& store) {
  Call call{.op = op<api::VerifyTree>()};
  Expiries expired;
  store.for_each_page(call, [&](const Json& answer) {
    const auto page = from_json<api::TreeVerification>(answer);
    for (const auto& [class_name, rows] : page.expired) expired.by_class[class_name] += rows;
    expired.last_due = std::max(expired.last_due, page.last_due);
    return true;
  });
  return expired;
}

ProvenRow check_proof(const Json& proof) {
  ProvenRow proven{check_shown_row(proof.at("row")), proof.at("index").as_int64(),
                   Note::read(proof.at("head").as_string(), "the proof's head")};
  if (!merkle::includes(proven.note.head.root, proven.index, merkle::leaf_hash(proven.row.digest), path_in(proof)))
    throw history_broken("proof", "the proof does not lead from the row to the head");
  return proven;
}

}  // namespace kslate
