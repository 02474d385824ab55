#pragma once

#include "api/reads.h"

// The typed requests, and their answers, that concern the tree over the whole store.
namespace kslate::api {

struct SignedHead {
  static constexpr std::string_view kSchemaName = "Head";

  std::string head;
  int64_t size = 0;
  std::vector<std::string> path;
  std::string expiries_then;
  /// Only a reader of the store's own files can see this set.
  bool is_backup = false;

  static void members(auto& self, auto&& visit) {
    visit("head", always(self.head));
    visit("size", self.size);
    visit("path", self.path);
    visit("expiries_then", self.expiries_then);
    visit("is_backup", self.is_backup);
  }
};

struct GetHead {
  static constexpr Route kRoute{"get_head", "GET", "/v1/head",
                                "Get a head that covers every write acknowledged so far."};
  using Answer = SignedHead;

  std::optional<int64_t> since;

  Members members() {
    return {{{"since", "integer", "The size of an earlier head, to get the proof that this one extends it.", false, 0},
             &since}};
  }
};

struct Proof {
  static constexpr std::string_view kSchemaName = "Proof";

  ShownRow row;
  int64_t index = 0;
  std::vector<std::string> path;
  std::string head;

  static void members(auto& self, auto&& visit) {
    visit("row", self.row);
    visit("index", self.index);
    visit("path", always(self.path));
    visit("head", self.head);
  }
};

struct Prove {
  static constexpr Route kRoute{"prove", "GET", "/v1/records/{class}/{id}/proof",
                                "Get one row, with the proof that a head covers it."};
  using Answer = Proof;

  std::optional<int64_t> seq;
  std::string epoch;
  std::optional<int64_t> size;

  Members members() {
    return {{{"seq", "integer", "Which row of the record.", true, 1}, &seq},
            {kArchiveEpoch, &epoch},
            {{"size", "integer", "Prove it for your own head of this size. The answer then has no head.", false, 0},
             &size}};
  }
  void check() const {
    if (!seq) throw malformed("give the row's seq");
  }
};

struct TreeVerification {
  static constexpr std::string_view kSchemaName = "TreeVerification";

  bool ok = true;
  int64_t rows = 0;
  /// How many of those have expired, for each class in which the caller has a role.
  std::map<std::string, int64_t> expired;
  /// The latest time, on the wall clock, that any row which has gone had set for its record's expiry.
  std::optional<Timestamp> last_due;
  std::string next;

  static void members(auto& self, auto&& visit) {
    visit("ok", self.ok);
    visit("rows", self.rows);
    visit("expired", self.expired);
    visit("last_due", self.last_due);
    visit("next", self.next);
  }
};

struct VerifyTree : Paged {
  static constexpr Route kRoute{"verify_tree", "GET", "/v1/verify/tree",
                                "Check, for a page of the tree, that each row is in its record or has expired."};
  using Answer = TreeVerification;

  Members members() { return {{kCursor, &cursor}}; }
};

}  // namespace kslate::api
