#include "rules/chain.h"

#include <fmt/format.h>

#include "base/crypto.h"
#include "model/names.h"
#include "rules/apply.h"

namespace kslate {
namespace {

constexpr Spellings<Damage, 4> kDamages{{"content", "link", "state", "index"}};

bool is_payload_member(std::string_view name) {
  return name == "salt" || name == "value" || name == "evidence" || name == "invocation";
}

void check_follows(const Row& row, int64_t earlier_seq, const std::string& earlier_digest) {
  if (row.seq != earlier_seq + 1) {
    throw chain_broken(row.seq, Damage::kLink, fmt::format("row {} was expected here", earlier_seq + 1));
  }
  if (row.prev.value_or("") != earlier_digest) {
    throw chain_broken(row.seq, Damage::kLink, "its prev is not the digest of the row before");
  }
}

}  // namespace

Refusal chain_broken(int64_t seq, Damage damage, std::string_view detail) {
  return {Code::kChainBroken, fmt::format("the {} is wrong at seq {}: {}", kDamages(damage), seq, detail),
          Json::object({{"seq", seq}, {"problem", kDamages(damage)}})};
}

Refusal payload_missing(int64_t seq) {
  return chain_broken(seq, Damage::kContent, "its payload is gone, and no later row accounts for that");
}

std::string encode_payload(const Payload& payload, std::string salt) {
  Json stored = Json::object();
  if (payload.evidence) stored.add("evidence", *payload.evidence);
  if (payload.invocation) stored.add("invocation", *payload.invocation);
  stored.add("salt", std::move(salt));
  if (payload.value) stored.add("value", *payload.value);
  return canonical(stored);
}

Payload decode_payload(Json stored) {
  Payload payload;
  for (auto& [name, member] : stored.as_object()) {
    if (name == "value") {
      payload.value = std::move(member);
    } else if (name == "invocation") {
      payload.invocation = std::move(member);
    } else if (name == "evidence") {
      payload.evidence = member.as_string();
    }
  }
  return payload;
}

std::optional<Json> CheckedRow::value() const {
  const Json* found = payload ? payload->find("value") : nullptr;
  return found == nullptr ? std::nullopt : std::optional(*found);
}

api::ShownRow CheckedRow::shown() const {
  api::ShownRow shown{header};
  if (payload) {
    for (const auto& [name, value] : payload->as_object()) shown.add(name, value);
  } else {
    shown.add("redacted", true);
  }
  shown.add("digest", digest);
  return shown;
}

api::Written CheckedRow::written() const {
  return {.payload = payload ? decode_payload(*payload) : Payload(),
          .redacted = !payload,
          .author = row.author,
          .at = row.at};
}

CheckedRow check_row(const StoredRow& stored) {
  const auto wrong = [&](std::string_view detail) { return chain_broken(stored.seq, Damage::kContent, detail); };
  if (digest_of(stored.header) != stored.digest) throw wrong("the row does not match its digest");
  try {
    CheckedRow checked{.header = parse_json(stored.header), .digest = stored.digest, .bytes = stored.bytes()};
    checked.row = decode_row(checked.header);
    if (checked.row.format != kRowFormat) throw wrong("the row has a format that this version cannot read");
    if (checked.row.seq != stored.seq) throw chain_broken(stored.seq, Damage::kLink, "another row stands in its place");
    if (!stored.payload) return checked;
    if (digest_of(*stored.payload) != checked.row.payload_digest) throw wrong("the payload does not match its digest");
    checked.payload = Json(std::move(parse_json(*stored.payload).as_object()));
    return checked;
  } catch (const JsonError& error) {
    throw wrong(error.what());
  }
}

CheckedRow check_shown_row(const Json& shown) {
  Json header = Json::object();
  Json payload = Json::object();
  for (const auto& [name, value] : shown.as_object()) {
    if (name != "digest" && name != "redacted") (is_payload_member(name) ? payload : header).add(name, value);
  }
  StoredRow stored{shown.at("seq").as_int64(), canonical(header), std::string(shown.text("digest"))};
  const Json* redacted = shown.find("redacted");
  if (redacted == nullptr) {
    stored.payload = canonical(payload);
  } else if (*redacted != Json(true) || !payload.as_object().empty()) {
    throw chain_broken(stored.seq, Damage::kContent, "it is marked as redacted, and is not");
  }
  return check_row(stored);
}

void check_link(const CheckedRow& earlier, const CheckedRow& later) {
  check_follows(later.row, earlier.row.seq, earlier.digest);
}

void ChainReplay::add(const CheckedRow& next) {
  const Row& row = next.row;
  check_follows(row, state_.seq, state_.head);
  if (state_.seq == 0) {
    state_.record = row.record;
    state_.epoch = row.epoch;
  } else if (row.record != state_.record || row.epoch != state_.epoch) {
    throw chain_broken(row.seq, Damage::kLink, "the row belongs to another chain");
  }
  if (row.saves_checkpoint() && state_.checkpoints.contains(row.role))
    unaccounted_.erase(state_.checkpoints[row.role].seq);
  if (row.redacts()) unaccounted_.erase(*row.target);
  if (row.deletes()) unaccounted_.clear();
  if (!next.payload) unaccounted_.insert(row.seq);
  apply_row(state_, row, next.digest);
}

const RecordState& ChainReplay::finish() const {
  if (awaits_account()) throw payload_missing(*unaccounted_.begin());
  return state_;
}

}  // namespace kslate
