#pragma once

#include "api/command.h"
#include "api/reads.h"

// The typed requests that write. What their paths name is in the Request's `target`.
namespace kslate::api {

/// A typed request for one action on one record.
template <class Kind>
struct WriteOf : Write {
  using Answer = Receipt;

  WriteOf() : Write{.command = {.action = Kind()}} {}

 protected:
  Kind& own() { return std::get<Kind>(command.action); }
};

struct Put : WriteOf<action::Put> {
  static constexpr Route kRoute{"put", "PUT", "/v1/records/{class}/{id}/fields/{field}",
                                "Set a versioned or soft field.", Answering::kMayCreate};
  Members members();
  void check() const;
};

struct Append : WriteOf<action::Append> {
  static constexpr Route kRoute{"append", "POST", "/v1/records/{class}/{id}/fields/{field}",
                                "Add an entry to an append field.", Answering::kMayCreate};
  Members members();
  void check() const;
};

struct Claim : WriteOf<action::Claim> {
  static constexpr Route kRoute{"claim", "PUT", "/v1/records/{class}/{id}/fields/{field}/claim",
                                "Claim, renew or release a task.", Answering::kMayCreate};

  /// Becomes the payload's value.
  std::optional<std::string> error;

  Members members();
  void check();
};

/// The members of a write by which an operator takes control of a task.
Members control_members(Write& write);

struct Cancel : WriteOf<action::Cancel> {
  static constexpr Route kRoute{"cancel", "POST", "/v1/records/{class}/{id}/fields/{field}/cancel",
                                "Take a task off the queue, and from whoever holds it."};
  Members members() { return control_members(*this); }
};

struct Retry : WriteOf<action::Retry> {
  static constexpr Route kRoute{"retry", "POST", "/v1/records/{class}/{id}/fields/{field}/retry",
                                "Put a parked, delayed, cancelled or done task back on the queue."};
  Members members() { return control_members(*this); }
};

struct ForceRelease : WriteOf<action::ForceRelease> {
  static constexpr Route kRoute{"force_release", "POST", "/v1/records/{class}/{id}/fields/{field}/force-release",
                                "End another's claim on a task."};
  Members members() { return control_members(*this); }
};

struct Delete : WriteOf<action::Delete> {
  static constexpr Route kRoute{"delete", "POST", "/v1/records/{class}/{id}/delete",
                                "End a record, and erase every payload of it and of its archives."};
  Members members();
};

/// The part of a request that names whom to stop, or to let back in.
struct StopOrder {
  using Answer = StopReceipt;

  std::optional<std::string> identity;
  std::string instance;
  std::optional<std::string> evidence;

  Members members();
  void check() const;
};

struct StopCaller : StopOrder {
  static constexpr Route kRoute{"stop", "POST", "/v1/stops",
                                "Refuse the calls of an identity or instance on every gateway, and free its claims."};
};

struct UnstopCaller : StopOrder {
  static constexpr Route kRoute{"unstop", "POST", "/v1/stops/lift", "Let a stopped identity or instance back in."};

  std::optional<Timestamp> stopped_at;

  Members members();
};

struct Grant : WriteOf<action::Grant> {
  static constexpr Route kRoute{"grant", "POST", "/v1/records/{class}/{id}/fields/{field}/grant",
                                "Allow one identity or role one action, once.", Answering::kMayCreate};
  Members members();
  void check();
};

struct Spend : WriteOf<action::Spend> {
  static constexpr Route kRoute{"spend", "POST", "/v1/records/{class}/{id}/fields/{field}/spend",
                                "Use a grant up, before doing its action.", Answering::kMayCreate};
  Members members();
  void check() const;
};

struct Revoke : WriteOf<action::Revoke> {
  static constexpr Route kRoute{"revoke", "POST", "/v1/records/{class}/{id}/fields/{field}/revoke",
                                "Withdraw a grant that is unspent.", Answering::kMayCreate};
  Members members();
};

struct RequestValue : WriteOf<action::RequestValue> {
  static constexpr Route kRoute{"request", "POST", "/v1/records/{class}/{id}/requests",
                                "Ask a field's writers to give it a value.", Answering::kPending};
  Members members();
  void check() const;
};

struct Decline : WriteOf<action::Decline> {
  static constexpr Route kRoute{"decline", "POST", "/v1/records/{class}/{id}/requests/{request}/decline",
                                "Turn a request down."};
  Members members();
};

struct Checkpoint : WriteOf<action::Checkpoint> {
  static constexpr Route kRoute{"checkpoint", "PUT", "/v1/records/{class}/{id}/checkpoint",
                                "Save a role's context, in place of its last checkpoint."};
  Members members();
  void check() const;
};

struct Redact : WriteOf<action::Redact> {
  static constexpr Route kRoute{"redact", "POST", "/v1/records/{class}/{id}/redactions",
                                "Erase the value, evidence and invocation of one row."};
  Members members();
  void check();
};

struct ClaimNext : WriteOf<action::Claim> {
  static constexpr Route kRoute{"claim_next", "POST", "/v1/claims/{class}/{field}",
                                "Claim the task of a matching record: by priority, then fewest attempts, then age.",
                                Answering::kMayFindNoWork};

  std::optional<Json> where;
  std::optional<int64_t> wait_seconds;

  bool read = false;

  ClaimNext() { own().takes_next = true; }
  Members members();
  void check() const { check_wait(wait_seconds); }
};

struct Transaction {
  static constexpr Route kRoute{"transaction", "POST", "/v1/transactions",
                                "Apply several writes in order, all or none."};
  using Answer = Receipts;

  std::vector<Write> writes;

  Members members();
  void check() const;
};

/// Decodes one write of a transaction. `given` is the write without its `op`, `record` and `field`. Returns nothing if
/// a transaction cannot hold the operation `name`.
std::optional<Write> decode_transaction_write(std::string_view name, Json given, const std::string& record);

}  // namespace kslate::api
