#include "engine/read/read.h"

#include "engine/read/model_answer.h"
#include "engine/write/labels.h"

namespace kslate {

void run_read(Services& services, const PendingPtr& pending, AnswerRead answer) {
  const Request& request = pending->request;
  Shown shown;
  Reply reply;
  try {
    Json document = answer(services, *pending, shown);
    if (request.by_model)
      document = answer_for_model(std::move(document), shown, *services.classes.catalog(), request.part);
    reply.answer = std::move(document);
  } catch (const std::exception&) {
    reply.refusal = pending->located(current_refusal());
    // Finding no record shows that its fields are unwritten. Any other refusal shows nothing.
    std::erase_if(shown.records, [&](const auto& record) {
      return !reply.refused_with(Code::kNotFound) || !record.second.epoch.empty();
    });
  }
  if (request.label.empty() || shown.records.empty()) return pending->reply(std::move(reply));
  services.writer.submit(make_remembering_job(pending, std::move(shown), services.read_quota, std::move(reply)));
}

}  // namespace kslate
