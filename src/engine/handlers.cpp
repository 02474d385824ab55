#include "engine/handlers.h"

#include "api/writes.h"
#include "base/invariant.h"
#include "engine/read/audit.h"
#include "engine/read/authors.h"
#include "engine/read/board.h"
#include "engine/read/classes.h"
#include "engine/read/contention.h"
#include "engine/read/history.h"
#include "engine/read/listing.h"
#include "engine/read/provenance.h"
#include "engine/read/read.h"
#include "engine/read/records.h"
#include "engine/read/reviews.h"
#include "engine/read/sources.h"
#include "engine/read/value_requests.h"
#include "engine/tree/heads.h"
#include "engine/tree/tree_check.h"
#include "engine/wait/await_change.h"
#include "engine/wait/claim_next.h"
#include "engine/wait/watch.h"
#include "engine/write/stops.h"
#include "engine/write/write.h"

namespace kslate {
namespace {

bool always_at_once(Services& /*services*/, const Request& /*request*/) { return true; }

/// A write of one action, whose rules are in rules/modes/.
template <class Typed>
Handler writes() {
  return {op<Typed>(), start_write<Typed>, always_at_once};
}

/// A change outside any record, which `Answer` makes on the pool.
template <class Typed, auto Answer>
Handler answers() {
  return {op<Typed>(), [](Services& services, const PendingPtr& pending) {
            pending->reply({to_json(Answer(services, *pending, pending->request.as<Typed>()))});
          }};
}

/// A read that `Read` answers.
template <class Typed, auto Read>
Handler reads(decltype(Handler::starts_at_once) is_in_memory = Handler().starts_at_once) {
  return {op<Typed>(), start_read<Typed, Read>, is_in_memory};
}

/// Like `reads`, but first waits up to the request's `wait_seconds` for `HasCome` to be true.
template <class Typed, auto Read, auto HasCome>
Handler awaits(decltype(Handler::starts_at_once) is_in_memory = Handler().starts_at_once) {
  return {op<Typed>(), start_awaiting<Typed, HasCome, start_read<Typed, Read>>, is_in_memory};
}

const std::vector<Handler>& handlers() {
  static const std::vector<Handler> table{
      writes<api::Put>(),
      writes<api::Append>(),
      writes<api::Claim>(),
      writes<api::Grant>(),
      writes<api::Spend>(),
      writes<api::Revoke>(),
      writes<api::RequestValue>(),
      writes<api::Decline>(),
      writes<api::Checkpoint>(),
      writes<api::Redact>(),
      writes<api::Cancel>(),
      writes<api::Retry>(),
      writes<api::ForceRelease>(),
      writes<api::Delete>(),
      answers<api::StopCaller, stop_caller>(),
      answers<api::UnstopCaller, unstop_caller>(),
      reads<api::ListStops, list_stops>(),
      {op<api::Transaction>(), start_transaction, always_at_once},
      {op<api::ClaimNext>(), start_claim_next},

      reads<api::Whoami, read_identity>(),
      reads<api::ListClasses, list_classes>(),
      reads<api::GetClass, read_class>(),
      awaits<api::GetRecord, read_record, has_moved_on>(is_record_in_memory),
      reads<api::GetField, read_field>(is_field_in_memory),
      reads<api::Resume, resume>(),
      reads<api::ListRecords, list_records>(),
      reads<api::CountRecords, count_records>(),
      reads<api::History, read_history>(),
      reads<api::ClassHistory, read_class_history>(),
      reads<api::Blame, read_blame>(),
      reads<api::GetArchive, read_archive>(),
      reads<api::Verify, verify_chain>(),
      reads<api::VerifyStore, verify_store>(),
      reads<api::VerifyTree, verify_tree>(),
      reads<api::GetHead, read_head>(),
      reads<api::Prove, prove_row>(),
      reads<api::Impact, read_impact>(),
      reads<api::Why, read_why>(),
      reads<api::AuthorImpact, read_author_impact>(),
      reads<api::RevertPlan, plan_revert>(),
      awaits<api::GetValueRequest, read_value_request, is_answered>(),
      reads<api::ListValueRequests, list_value_requests>(),
      reads<api::GetView, read_view>(),
      reads<api::GetBoard, read_board>(),
      reads<api::GetContention, read_contention>(),
      reads<api::ListReviews, list_reviews>(),

      {op<api::Export>(), start_export},
      {op<api::Watch>(), start_watch},
  };
  return table;
}

}  // namespace

const Handler& handler_of(Op operation) {
  const auto found = std::ranges::find(handlers(), operation, &Handler::op);
  invariant(found != handlers().end(), "every operation has a handler");
  return *found;
}

std::span<const Op> operations() {
  static const std::vector<Op> all = [] {
    std::vector<Op> listed(handlers().size());
    std::ranges::transform(handlers(), listed.begin(), &Handler::op);
    return listed;
  }();
  return all;
}

}  // namespace kslate
