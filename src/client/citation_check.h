#pragma once

#include <map>
#include <set>

#include "client/client.h"

namespace kslate {

/// Checks citations into other stores against those stores' own chains.
class CitationCheck {
 public:
  /// Gives the client for a store's name, or null if that store is not available.
  using Stores = std::function<Client*(const std::string&)>;

  explicit CitationCheck(Stores stores) : stores_(std::move(stores)) {}

  /// Throws BAD_CITATION, which names the citing record, or the other store's own refusal.
  void check(const ForeignCitation& cited);

  int64_t checked() const { return checked_; }
  int64_t unchecked() const { return unchecked_; }

 private:
  Stores stores_;
  /// By store and record: the digests of the applied rows.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> digests_;
  int64_t checked_ = 0;
  int64_t unchecked_ = 0;
};

struct StoreTally {
  int64_t chains = 0;
  int64_t rows = 0;
  int64_t skipped = 0;
};

/// Verifies every chain that the caller may read whole, and the citations in them. Throws the refusals.
StoreTally verify_whole_store(Client& store, CitationCheck& citations);

}  // namespace kslate
