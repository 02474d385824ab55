#include <fmt/format.h>

#include "base/text.h"
#include "keystone/commands/commands.h"
#include "keystone/owners/remarks.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

const Argument kAs{"--as", "The researcher's name"};

Json describe(Session& /*session*/, const Record& question, bool /*whole*/) {
  const Json& work = question.field("work");
  return question.values()
      .add("state", Question::of(question).state)
      .add("closed_by", member(member(question.field("findings"), "invocation"), "by"))
      .add("claimed_by", member(work, "instance"))
      .add("attempts", work.at("attempts"));
}

Outcome told(Session& session, const Record& question) {
  const Json shown = describe(session, question, true);
  return {shown, {fmt::format("{}: {}: {}", question.name(), shown.text("state"), question.text("question"))}};
}

Outcome ask(const Input& input) {
  const std::string text = text_in(input);
  Session session(Workspace::open(), "scout", {"scout"}, {"goal", "run"});
  const Record place = session.find("questions", input.text("ID"));
  return told(session, session.create(place, Edit(place).put("question", text, Origin(session, input).cites)));
}

Outcome claim(const Input& input) {
  const std::string name = input.text(kAs.name);
  if (is_blank(name)) throw terminal::UsageError("--as needs a name");
  const Json members = Json::object({{"instance", name}, {"lease_seconds", input.seconds("--lease", "30m")}});
  Session session(Workspace::open(), "scout", {"scout"});
  // Claiming again extends the claim that the researcher has, and takes no second one.
  for (const Record& question :
       input.has("ID") ? std::vector{session.get("questions", input.text("ID"))} : session.list("questions")) {
    const Question asked = Question::of(question);
    if (asked.state == "closed" && input.has("ID"))
      throw std::runtime_error(fmt::format("the question {} is closed", in_quotes(question.id())));
    const bool holds = asked.state == "claimed" && asked.researcher == name;
    if (holds || input.has("ID"))
      return told(session, session.commit(Edit(question).add(ops::kClaim, "work", Json(members).add("renew", holds))));
  }
  const Json receipt =
      session.ask({.op = op<api::ClaimNext>(), .class_name = "questions", .field = "work", .members = members});
  if (receipt.is_null()) throw std::runtime_error("no question is queued");
  return told(session, session.get("questions", id_of(receipt.text("record"))));
}

Outcome close(const Input& input) {
  const std::string findings = text_in(input);
  Session session(Workspace::open(), "scout", {"scout"});
  const Record question = session.get("questions", input.text("ID"));
  if (question.text("findings") == findings) return told(session, question);
  const Json written = Json::object({{"value", findings},
                                     {"expected_version", question.version("findings")},
                                     {"invocation", Json::object({{"by", input.text(kAs.name)}})}});
  const Json release = Json::object({{"instance", input.text(kAs.name)}, {"lease_seconds", 0}, {"done", true}});
  if (Question::of(question).researcher != input.text(kAs.name)) {
    throw Refusal(Code::kNotHolder, fmt::format("{} has no claim on the question {}", in_quotes(input.text(kAs.name)),
                                                in_quotes(question.id())));
  }
  return told(session, session.commit(Edit(question)
                                          .add(ops::kPut, "findings", written)
                                          .resting_on("work", kFence)
                                          .add(ops::kClaim, "work", release)));
}

Outcome requeue(const Input& input) {
  Session session(Workspace::open(), "scout", {"scout"});
  Json::Array requeued;
  for (const Record& question :
       input.has("ID") ? std::vector{session.get("questions", input.text("ID"))} : session.list("questions")) {
    const Question asked = Question::of(question);
    if (asked.state != "abandoned" && !(asked.state == "claimed" && input.has("ID"))) continue;
    const Json release = Json::object(
        {{"instance", asked.researcher}, {"lease_seconds", 0}, {"evidence", "requeued by " + user_name()}});
    requeued.push_back(describe(session, session.commit(Edit(question).add(ops::kClaim, "work", release)), true));
  }
  return {Json::object({{"requeued", requeued}}), table(requeued, {"id", "state", "question"})};
}

}  // namespace

void add_scout(Commands& commands) {
  commands.push_back({"scout", "ask", "Queue a research question", {kId, kText, kTextFile, kForGoal, kFromRun}, ask});
  commands.push_back({"scout",
                      "claim",
                      "Take the next question, or extend your claim",
                      {{"ID", "This question", Argument::kOptional},
                       kAs,
                       {"--lease", "When it counts as abandoned (default: 30m)", Argument::kOptional}},
                      claim});
  commands.push_back(
      {"scout", "close", "Close your question, with its findings as the text", {kId, kText, kTextFile, kAs}, close});
  commands.push_back({"scout",
                      "requeue",
                      "Put the abandoned questions back",
                      {{"ID", "This one, even if its claim is live", Argument::kOptional}},
                      requeue});
  add_list_and_show(commands, {{"questions", {"id", "state", "claimed_by", "question"}, describe}});
}

}  // namespace kslate::keystone
