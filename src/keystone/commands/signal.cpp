#include <absl/strings/ascii.h>

#include <set>

#include "base/crypto.h"
#include "keystone/commands/commands.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

constexpr size_t kIdDigits = 16;

/// So that `Flaky tests` and `flaky  tests` count together.
std::string normal_topic(std::string topic) {
  absl::RemoveExtraAsciiWhitespace(&topic);
  return absl::AsciiStrToLower(topic);
}

Outcome add(const Input& input) {
  const std::string text = input.prose();
  Session session(Workspace::open(), "signal", {"signal"}, {"goal", "run"});
  const Origin origin(session, input);
  if (origin.run.empty()) throw terminal::UsageError("give --run");
  const Json remark = Json::object({{"run", origin.run},
                                    {"kind", input.choice("--kind", {"hindered", "helped"})},
                                    {"topic", normal_topic(input.text("--topic", text))},
                                    {"text", text}});
  // Named by its content, so that saying it again adds nothing.
  const Record place = session.find("signals", sha256_hex(canonical(remark)).substr(0, kIdDigits));
  return reported(session.create(place, Edit(place).put("remark", remark, origin.cites)), remark.text("kind"));
}

Outcome recurring(const Input& input) {
  Session session(Workspace::open(), "signal", {}, {"signal"});
  std::map<std::pair<std::string, std::string>, std::set<std::string>> runs;
  for (const Record& signal : session.list("signals")) {
    runs[{signal.text("remark", "kind"), signal.text("remark", "topic")}].insert(signal.text("remark", "run"));
  }
  std::multimap<int64_t, Json, std::greater<>> by_count;
  for (const auto& [key, ids] : runs) {
    if (std::ssize(ids) < input.count("--min").value_or(2)) continue;
    by_count.emplace(std::ssize(ids), Json::object({{"count", ids.size()},
                                                    {"kind", key.first},
                                                    {"topic", key.second},
                                                    {"runs", Json::Array(ids.begin(), ids.end())}}));
  }
  Json::Array topics;
  for (const auto& [count, topic] : by_count) topics.push_back(topic);
  return {Json::object({{"recurring", topics}}), table(topics, {"count", "kind", "topic"})};
}

}  // namespace

void add_signal(Commands& commands) {
  commands.push_back({"signal",
                      "add",
                      "Say what hindered or helped a run",
                      {kText,
                       kTextFile,
                       kFromRun,
                       {"--kind", "hindered (the default) or helped", Argument::kOptional},
                       {"--topic", "What it counts under (default: the text)", Argument::kOptional}},
                      add});
  commands.push_back({"signal",
                      "recurring",
                      "Count the runs that raised each topic, most first",
                      {{"--min", "The fewest to show (default: 2)", Argument::kOptional}},
                      recurring});
  add_list_and_show(commands, {{"signals", {"id", "remark.run", "remark.kind", "remark.topic"}}});
}

}  // namespace kslate::keystone
