#include "gateway/mcp/results.h"

#include <fmt/format.h>

#include "json/codec.h"
#include "rules/premises.h"

namespace kslate::mcp {
namespace {

std::string what_moved(const std::vector<Moved>& moved) {
  std::string text;
  bool lost_task = false;
  for (const Moved& item : moved) {
    text += fmt::format("{} was at version {} for you and is now at {}{}{}. ", premise_name(item.record, item.field),
                        item.declared_version, item.current_version, item.author.empty() ? "" : ", written by ",
                        item.author);
    lost_task = lost_task || item.kind == kFence;
  }
  return text + (lost_task ? "You no longer hold the task. Stop work on it, unless kslate_claim gives it to you again."
                           : "Read it with kslate_read and decide afresh; do not resend the same write. A refused "
                             "spend needs a new grant.");
}

std::string advice_for(const Json& refusal) {
  static const std::map<std::string_view, std::string_view> by_error{
      {"STALE",
       "The field or its record is not as you expected. Read it with kslate_read and decide afresh. If your change "
       "still "
       "makes sense, send it with the version that you have just read as expected_version."},
      {"HELD", "Another agent holds this task. Leave it: take other work with kslate_claim_next, or use kslate_wait."},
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
      {"ILLEGAL_TRANSITION", "Choose one of the values in `allowed`, if one is true."},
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
  if (refusal.text("error") == kind_of(Code::kStalePremise).name)
    return what_moved(from_json<std::vector<Moved>>(refusal.at("moved")));
  const auto found = by_error.find(refusal.text("error"));
  return std::string(found != by_error.end() ? found->second : "A retry will not help. Tell the person who runs you.");
}

Json text_item(std::string text) { return Json::object({{"type", "text"}, {"text", std::move(text)}}); }

}  // namespace

Json result_of(const Reply& reply) {
  const bool no_work = reply.status == 204;
  Json::Array content{text_item(no_work ? "{}" : compact(reply.body))};
  if (no_work) content.push_back(text_item("There is no work to take now."));
  if (reply.refused()) {
    content.push_back(text_item(
        fmt::format("{}: {}. {}", reply.body.text("error"), reply.body.text("message"), advice_for(reply.body))));
  }
  return Json::object({{"content", std::move(content)}, {"isError", reply.refused()}});
}

}  // namespace kslate::mcp
