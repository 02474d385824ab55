#include <fmt/format.h>

#include "base/text.h"
#include "keystone/commands/commands.h"
#include "keystone/owners/remarks.h"

namespace kslate::keystone {
namespace {

Outcome append(const Input& input) {
  const Json turn =
      to_json(Turn{input.choice("--role", {"user", "assistant", "system", "developer", "tool"}), text_in(input)});
  Session session(Workspace::open(), "conversation", {"conversation"}, {"goal", "run"});
  const Record transcript = session.find("transcripts", input.text("ID"));
  const int64_t next = transcript.count("turns") + 1;
  const int64_t number = input.count("--turn").value_or(next);
  if (number == next) {
    session.commit(Edit(transcript).append("turns", turn, Origin(session, input).cites).resting_on("turns"));
  } else if (number < 1 || number > next || session.entry_values(transcript, "turns").at(number - 1) != turn) {
    throw Refusal(Code::kStale,
                  fmt::format("the next turn of {} is {}; resume from it", in_quotes(transcript.id()), next));
  }
  return {Json::object({{"id", transcript.id()}, {"turn", number}}),
          {fmt::format("{}: turn {}", transcript.name(), number)}};
}

Json describe(Session& session, const Record& transcript, bool whole) {
  Json shown = transcript.values().add("next_turn", transcript.count("turns") + 1);
  if (!whole) return shown;
  Json::Array messages = session.entry_values(transcript, "turns");
  std::erase(messages, Json());
  return shown.add("messages", std::move(messages));
}

Outcome resume(const Input& input) {
  Session session(Workspace::open(), "conversation", {}, {"conversation"});
  return {describe(session, session.get("transcripts", input.text("ID")), true)};
}

}  // namespace

void add_conversation(Commands& commands) {
  commands.push_back({"conversation",
                      "append",
                      "Add a turn, and start the transcript if need be",
                      {kId,
                       kText,
                       kTextFile,
                       {"--role", "user, assistant, system, developer or tool"},
                       {"--turn", "Its number, which makes a repeat safe", Argument::kOptional},
                       kForGoal,
                       kFromRun},
                      append});
  commands.push_back(
      {"conversation", "resume", "Print the turns; with --json, as `hub call --messages` takes them", {kId}, resume});
  add_list_and_show(commands, {{"transcripts", {"id", "next_turn"}, describe}});
}

}  // namespace kslate::keystone
