#include "engine/read/model_answer.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/cutting.h"
#include "base/crypto.h"
#include "base/text.h"
#include "model/limits.h"
#include "rules/handles.h"

namespace kslate {
namespace {

/// Whether the cut removed a field's value, and not just metadata such as its evidence.
bool hides_value(const Cut& cut) {
  constexpr auto kBesideValues =
      std::to_array<std::string_view>({"evidence", "invocation", "document", "based_on", "moved", "outdated", "basis",
                                       "cites", "sources", "checkpoints"});
  return std::ranges::count(kBesideValues, cut.member) == 0;
}

void hide(Shown& shown, const Cut& cut) {
  if (!hides_value(cut)) return;
  if (cut.field.empty()) return shown.records.clear();
  if (const auto found = shown.records.find(cut.record); found != shown.records.end())
    found->second.fields.erase(cut.field);
}

/// Reduces `shown` to what a piece of `cut` shows. The last piece counts as showing the cut's values whole.
void show_only(Shown& shown, const Cut& cut, bool is_last, const std::vector<Cut>& cuts) {
  if (!hides_value(cut)) return shown.records.clear();
  for (auto& [record, content] : shown.records) {
    const auto is_in = [&, &name = record](const Cut& other, const std::string& field) {
      return hides_value(other) && other.record == name && other.field == field;
    };
    if (!cut.field.empty()) std::erase_if(content.fields, [&](const auto& field) { return !is_in(cut, field.first); });
    for (auto& [field, version] : content.fields) {
      const auto also_cuts = [&, &name = field](const Cut& other) { return &other != &cut && is_in(other, name); };
      version.is_piece = !is_last || std::ranges::any_of(cuts, also_cuts);
    }
  }
}

Json piece_of(const std::vector<Cut>& cuts, const std::string& part, Shown& shown) {
  const size_t dot = part.find('.');
  const auto cut = std::ranges::find(cuts, part.substr(0, dot), &Cut::name);
  const int64_t offset = parse_integer(part.substr(dot + 1)).value_or(-1);
  if (cut == cuts.end() || offset < 0 || offset >= std::ssize(cut->text) ||
      std::ssize(utf8_prefix(cut->text, offset)) != offset) {
    throw malformed("that part is not in the answer as it now is; send the same call without part");
  }
  std::string_view text = utf8_prefix(std::string_view(cut->text).substr(offset), limits::kModelAnswerBytes);
  while (compact(Json(text)).size() > limits::kModelAnswerBytes) text = utf8_prefix(text, text.size() * 3 / 4);
  const size_t end = offset + text.size();

  show_only(shown, *cut, end == cut->text.size(), cuts);
  Json piece = Json::object({{"of", cut->member}, {"text", text}});
  if (end < cut->text.size()) piece.add("next_part", fmt::format("{}.{}", cut->name, end));
  return piece;
}

void add_handle(Json& object, const std::string& record, const Shown& shown, const Catalog& catalog) {
  const auto found = shown.records.find(record);
  if (found == shown.records.end()) return;
  const std::string handle =
      handle_for(*catalog.require(class_of(record)), record, found->second, random_hex(kNonceBytes));
  if (!handle.empty()) object.add("seen", handle);
}

}  // namespace

Json answer_for_model(Json answer, Shown& shown, const Catalog& catalog, const std::string& part) {
  const std::vector<Cut> cuts = cut_to_fit(answer, limits::kModelAnswerBytes, true);
  if (!part.empty()) {
    answer = piece_of(cuts, part, shown);
  } else {
    for (const Cut& cut : cuts) hide(shown, cut);
  }
  std::erase_if(shown.records, [](const auto& record) { return record.second.fields.empty(); });

  const auto listed = std::ranges::find(answer.as_object(), "records", &Json::Member::first);
  if (listed != answer.as_object().end()) {
    for (Json& item : listed->second.as_array()) add_handle(item, std::string(item.text("record")), shown, catalog);
  } else if (shown.records.size() == 1) {
    add_handle(answer, shown.records.begin()->first, shown, catalog);
  }
  return answer;
}

}  // namespace kslate
