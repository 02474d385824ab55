#include "engine/pending.h"

#include "base/invariant.h"
#include "base/text.h"
#include "log/log.h"
#include "rules/stops.h"

namespace kslate {

Check Pending::stop_in(const Catalog& catalog) const {
  return check_not_stopped(catalog, who().identity, request.label);
}

void Pending::reply(Reply reply) {
  invariant(deliver_ != nullptr, "a request gets one reply");
  std::exchange(deliver_, {})(std::move(reply));
}

Refusal Pending::located(Refusal refusal) const {
  const Target& target = request.target;
  // A name that is not plain text cannot be shown.
  const bool names_record = !target.id.empty() && is_plain_text(target.record());
  return std::move(
      refusal.locate(names_record ? target.record() : "", is_plain_text(target.field) ? target.field : ""));
}

Refusal current_refusal() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const std::exception& error) {
    log(Level::kError, "internal_error", {{"error", error.what()}});
    return {Code::kUnavailable, "the gateway met an internal error, and wrote nothing; see its log"};
  }
}

}  // namespace kslate
