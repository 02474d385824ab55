#include "gateway/mcp/results.h"

#include <fmt/format.h>

#include <span>

#include "api/cutting.h"
#include "api/writes.h"
#include "base/text.h"
#include "json/codec.h"
#include "model/limits.h"
#include "model/names.h"

namespace kslate::mcp {
namespace {

std::string what_moved(const std::vector<Moved>& moved, Op operation) {
  constexpr size_t kMostNamed = 8;
  if (moved.empty()) return "Call kslate_read, and send your write only if it still makes sense.";
  std::string text;
  for (const Moved& item : std::span(moved).first(std::min(moved.size(), kMostNamed))) {
    text += fmt::format("{} was at version {} for you and is now at {}{}{}. ", premise_name(item.record, item.field),
                        item.declared_version, item.current_version, item.author.empty() ? "" : ", written by ",
                        item.author);
  }
  if (std::ranges::count(moved, kFence, &Moved::kind) > 0)
    return text + "You no longer hold the task. Stop work on it, unless kslate_claim gives it to you again.";
  text += "Read it with kslate_read and decide afresh; do not resend the same write.";
  if (moved.front().current_version > moved.front().declared_version + 1) {
    text += fmt::format(" If it is a list and comes back truncated, read that `field` to its end, from `after` {}.",
                        moved.front().declared_version == 0 ? -1 : moved.front().declared_version);
  }
  if (operation == op<api::Spend>())
    return text + " Do not do the action. If the grant rested on what moved, ask for a new grant.";
  return text + (operation == op<api::Claim>() ? " The task is not finished yet." : "") +
         " Work that already fits the current text need not be done again: send it with the `seen` of that read.";
}

/// A note on something that a model could overlook in a successful answer; empty if there is nothing to note.
std::string remark_on(const Json& answer, Op operation) {
  if (answer.find("unseen") != nullptr) {
    return fmt::format("The task is NOT done: {}. Claim it, read it, and release it as done if your work still fits.",
                       answer.text("reason"));
  }
  if (operation == op<api::Spend>() && answer.find("replayed") != nullptr)
    return "An earlier attempt made this spend. If you may have done the action then, do not do it again.";
  return "";
}

std::string advice_for(const Refusal& refusal, Op operation) {
  static const std::map<std::string_view, std::string_view> by_error{
      {"STALE",
       "The field or its record is not as you expected. Read it with kslate_read and decide afresh. If your change "
       "still makes sense, send it with the version that you have just read as expected_version."},
      {"HELD",
       "Unless you made that claim yourself, leave the task: take other work with kslate_claim_next, or use "
       "kslate_wait."},
      {"NOT_HOLDER", "You do not hold this task. Stop work on it, unless kslate_claim gives it to you."},
      {"EVIDENCE_REQUIRED", "Send it again with evidence: what you saw that supports it."},
      {"PREMISE_REQUIRED",
       "Name what the write rests on in based_on. If it needs a fence, first take the task with kslate_claim. "
       "kslate_view gives a basis."},
      {"CHECKPOINT_REQUIRED", "Each role that is listed must first save its context with kslate_checkpoint."},
      {"STALE_BASIS",
       "A record has changed since you viewed it. Call kslate_view, and decide afresh on what it shows."},
      {"BAD_CITATION", "Cite a digest that kslate_read or a receipt gave you for that record."},
      {"ALREADY_ANSWERED", "Leave it: kslate_answer shows the answer, and kslate_requests the open ones."},
      {"ALREADY_SPENT", "Do not do the action: it may have been done. Check, and ask for a new grant if need be."},
      {"AUTHORITY_INVALID",
       "Do not do the action. Read the field to see what was granted, or ask with kslate_request."},
      {"ILLEGAL_TRANSITION", "Choose one of the values in `allowed`, if it is given and one of them is true."},
      {"BLOCKED", "Do not start this task. kslate_claim_next gives you one that is ready."},
      {"CYCLE", "Leave out the need that leads back to this record."},
      {"STOPPED", "Stop all work now, make no more calls, and tell the person who runs you."},
      {"KEY_REUSED", "That idempotency_key belongs to another call. Use a new one."},
      {"NOT_FOUND", "Check the names with kslate_classes or kslate_list. A record exists from its first write."},
      {"SCOPE_DENIED",
       "Your roles do not allow this, so do not retry. kslate_classes with the class shows what they allow."},
      {"MALFORMED", "Correct the arguments and call again. kslate_classes with the class shows its fields."},
      {"TOO_LARGE", "Send less, for example a summary and a reference to the rest."},
      {"OVERLOADED", "Nothing was written. Pause, and send the same call again."},
      {"UNAVAILABLE", "Nothing was written. Pause, and send the same call again."},
      {"OUTCOME_UNKNOWN",
       "It may have been written. Repeat it with the same idempotency_key or, if it had none, read before you retry."}};
  if (refusal.code == Code::kStalePremise)
    return what_moved(from_json<std::vector<Moved>>(refusal.details.at("moved")), operation);
  const bool writes_value = operation == op<api::Put>() || operation == op<api::Transaction>();
  if (refusal.code == Code::kIllegalTransition && !writes_value) return "Read the task to see its state.";
  if (operation == op<api::Claim>() && refusal.code == Code::kStale)
    return "Others have worked on this task. Take new work with kslate_claim_next, or check this one with kslate_read.";
  const auto found = by_error.find(kind_of(refusal.code).name);
  return std::string(found != by_error.end() ? found->second : "A retry will not help. Tell the person who runs you.");
}

constexpr size_t kMessageBytes = 2000;

Json text_item(std::string text) { return Json::object({{"type", "text"}, {"text", std::move(text)}}); }

}  // namespace

Json result_of(Reply reply, Op operation) {
  const bool is_refused = reply.refusal.has_value();
  std::string remark;
  if (is_refused) {
    remark = fmt::format("{}: {}. {}", kind_of(reply.refusal->code).name,
                         utf8_prefix(reply.refusal->message, kMessageBytes), advice_for(*reply.refusal, operation));
  } else if (reply.success == Success::kNoWork) {
    remark = "There is no work to take now.";
    reply.answer = Json::object();
  } else {
    remark = remark_on(reply.answer, operation);
  }
  Json body = std::move(reply).document();
  // The engine has cut the answers to reads itself, since it must know what they show.
  if (is_refused || (operation->writes() && body.find("snapshot") == nullptr))
    cut_to_fit(body, limits::kModelAnswerBytes, false);
  Json::Array content{text_item(compact(body))};
  if (!remark.empty()) content.push_back(text_item(remark));
  return Json::object({{"content", std::move(content)}, {"isError", is_refused}});
}

}  // namespace kslate::mcp
