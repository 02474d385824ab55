#include "keystone/trail.h"

#include <deque>

#include "base/crypto.h"
#include "model/limits.h"

namespace kslate::keystone {
namespace {

Json texts_of(const CheckedRow& checked) {
  Json texts = Json::object();
  const Json value = checked.value().value_or(Json());
  if (!value.is_object()) return texts;
  if (checked.row.field == "content") return texts.add("digest", digest_of(canonical(value)));
  for (const auto& [name, item] : value.as_object()) {
    if (item.is_string() && item.as_string().size() <= limits::kShortTextBytes) texts.add(name, item);
  }
  return texts;
}

}  // namespace

int64_t Trail::load(Session& session, const Owner& owner) {
  int64_t count = 0;
  for (const OwnedClass& owned : owner.classes) {
    const Call call{.op = op<api::ClassHistory>(), .class_name = std::string(owned.name)};
    session.store(owner.name).for_each(call, "rows", [&](const Json& shown) {
      const CheckedRow checked = check_shown_row(shown);
      if (checked.row.applied()) steps_[checked.digest] = {checked.row, checked.digest, owner.name, texts_of(checked)};
      ++count;
    });
  }
  return count;
}

const Trail::Step* Trail::find(const Citation& citation) const {
  const auto found = steps_.find(citation.digest);
  return found != steps_.end() && found->second.row.record == citation.record ? &found->second : nullptr;
}

std::vector<const Trail::Step*> Trail::citing(const std::string& record) const {
  std::multimap<std::string_view, const Step*> by_cited;
  for (const auto& [digest, step] : steps_) {
    for (const Citation& citation : step.row.cites) by_cited.emplace(citation.record, &step);
  }
  std::map<std::string_view, const Step*> first;
  for (std::deque<std::string_view> queue{record}; !queue.empty(); queue.pop_front()) {
    for (auto [next, end] = by_cited.equal_range(queue.front()); next != end; ++next) {
      const Step* step = next->second;
      if (step->row.record == record) continue;
      const auto [entry, is_new] = first.emplace(step->row.record, step);
      if (is_new) queue.push_back(entry->first);
      if (step->row.at < entry->second->row.at) entry->second = step;
    }
  }
  std::vector<const Step*> found;
  found.reserve(first.size());
  for (const auto& [name, step] : first) found.push_back(step);
  std::ranges::sort(found, {}, [](const Step* step) { return step->row.at; });
  return found;
}

}  // namespace kslate::keystone
