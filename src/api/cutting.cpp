#include "api/cutting.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"

namespace kslate {
namespace {

constexpr size_t kNameDigits = 12;
/// Approximate size of the marker that replaces a cut member.
constexpr size_t kMarkerBytes = 64;
constexpr size_t kSmallestCutBytes = 4 * kMarkerBytes;

/// These are cut whole or not at all, since a part of one would mislead.
constexpr auto kWholes = std::to_array<std::string_view>(
    {"value", "document", "invocation", "schema", "based_on", "moved", "outdated", "basis", "cites"});

struct Candidate {
  Json::Member* member;
  std::string record;
  std::string field;
  size_t bytes = 0;
};

void collect(Json& node, std::string record, std::string field, bool holds_fields, std::vector<Candidate>& found) {
  if (node.is_array()) {
    for (Json& item : node.as_array()) collect(item, record, field, false, found);
  }
  if (!node.is_object()) return;
  if (!node.text("record").empty()) record = node.text("record");
  if (!node.text("field").empty()) field = node.text("field");
  for (Json::Member& member : node.as_object()) {
    auto& [name, value] = member;
    if (holds_fields) {
      collect(value, record, name, false, found);
    } else if (value.is_string() || std::ranges::count(kWholes, name) > 0) {
      found.push_back({&member, record, field, compact(value).size()});
    } else {
      collect(value, record, field, name == "fields" || name == "changed_fields", found);
    }
  }
}

void cut_largest(std::vector<Candidate> candidates, size_t bytes, size_t max_bytes, bool offers_parts,
                 std::vector<Cut>& cuts) {
  std::ranges::sort(candidates, std::greater(), &Candidate::bytes);
  for (Candidate& candidate : candidates) {
    if (bytes <= max_bytes || candidate.bytes < kSmallestCutBytes) return;
    auto& [name, value] = *candidate.member;
    Cut& cut = cuts.emplace_back(Cut{std::move(candidate.record), std::move(candidate.field), name,
                                     value.is_string() ? value.as_string() : compact(value)});
    cut.name = sha256_hex(cut.record + '/' + cut.field + '/' + name + '/' + cut.text).substr(0, kNameDigits);
    name += "_cut";
    value = Json::object({{"bytes", std::ssize(cut.text)}});
    if (offers_parts) value.add("part", cut.name + ".0");
    bytes -= candidate.bytes - compact(value).size() - std::string_view("_cut").size();
  }
}

}  // namespace

std::vector<Cut> cut_to_fit(Json& answer, size_t max_bytes, bool offers_parts) {
  std::vector<Cut> cuts;
  size_t bytes = compact(answer).size();
  if (bytes <= max_bytes || !answer.is_object()) return cuts;
  std::vector<Candidate> values;
  collect(answer, "", "", false, values);
  cut_largest(std::move(values), bytes, max_bytes, offers_parts, cuts);

  bytes = compact(answer).size();
  std::vector<Candidate> members;
  for (Json::Member& member : answer.as_object()) {
    members.push_back({&member, std::string(answer.text("record")), std::string(answer.text("field")),
                       compact(member.second).size()});
  }
  cut_largest(std::move(members), bytes, max_bytes, offers_parts, cuts);
  return cuts;
}

}  // namespace kslate
