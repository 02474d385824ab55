#include "keystone/owners/remarks.h"

#include <algorithm>

namespace kslate::keystone {

std::map<std::string, std::string> successors_among(const std::vector<Record>& notes) {
  std::map<std::string, std::string> successors;
  for (const Record& record : notes) successors[record.decoded<Note>("note").value_or(Note()).replaces] = record.id();
  return successors;
}

std::vector<Topic> recurring_topics(const std::vector<Signal>& signals, int64_t fewest) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> runs;
  for (const Signal& signal : signals) runs[{signal.kind, signal.topic}].insert(signal.run);
  std::vector<Topic> topics;
  for (const auto& [key, ids] : runs) {
    if (std::ssize(ids) >= fewest) topics.push_back({std::ssize(ids), key.first, key.second, {ids.begin(), ids.end()}});
  }
  std::ranges::sort(topics, {}, [](const Topic& topic) { return std::tuple(-topic.count, topic.kind, topic.topic); });
  return topics;
}

Question Question::of(Record record) {
  static const std::map<std::string_view, std::string> states{
      {"free", "queued"}, {"held", "claimed"}, {"lapsed", "abandoned"}, {"done", "closed"}};
  const Json& work = record.field("work");
  return {states.at(work.text("state")), std::string(work.text("instance")), std::move(record)};
}

}  // namespace kslate::keystone
