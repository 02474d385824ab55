#include <absl/strings/ascii.h>

#include "base/crypto.h"
#include "keystone/commands/commands.h"
#include "keystone/owners/remarks.h"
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
  const std::string text = text_in(input);
  Session session(Workspace::open(), "signal", {"signal"}, {"goal", "run"});
  const Origin origin(session, input);
  if (origin.run.empty()) throw terminal::UsageError("give --run");
  const Json remark = to_json(Signal{origin.run, input.choice("--kind", {"hindered", "helped"}),
                                     normal_topic(input.text("--topic", text)), text});
  // Named by its content, so that saying it again adds nothing.
  const Record place = session.find("signals", sha256_hex(canonical(remark)).substr(0, kIdDigits));
  return reported(session.create(place, Edit(place).put("remark", remark, origin.cites)), remark.text("kind"));
}

Outcome recurring(const Input& input) {
  Session session(Workspace::open(), "signal", {}, {"signal"});
  std::vector<Signal> signals;
  for (const Record& record : session.list("signals"))
    signals.push_back(record.decoded<Signal>("remark").value_or(Signal()));
  const Json topics = to_json(recurring_topics(signals, input.count("--min").value_or(2)));
  return {Json::object({{"recurring", topics}}), table(topics.as_array(), {"count", "kind", "topic"})};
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
