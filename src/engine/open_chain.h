#pragma once

#include <optional>
#include <string>

#include "rules/chain.h"
#include "store/store.h"

namespace kslate {

/// A chain that a batch has locked and may add to.
class OpenChain {
 public:
  /// How far the chain had come, for taking back a transaction.
  struct Mark {
    RecordState state;
    size_t rows = 0;
    size_t erased = 0;
  };

  OpenChain(Store& store, StatePtr stored, bool in_archive);
  /// An empty chain with a new epoch.
  OpenChain(Store& store, const std::string& record);

  const RecordState& state() const { return *state_; }
  ChainChange& change() { return change_; }

  /// Seals a row that has its payload's digest. The result stays valid until the chain next changes.
  const Row& append(Row row, std::string payload);
  /// Adds a row that is already sealed.
  const Row& adopt(NewRow added);

  CheckedRow row_at(int64_t seq) const;
  /// Nothing if the field is unwritten, or its value has been redacted.
  std::optional<Json> value_of(const std::string& field) const;

  /// As `load_headers`.
  std::vector<Row> headers(RowRange versions) const;
  /// The version that the field had at that record version.
  int64_t version_then(const std::string& field, int64_t record_version) const;
  /// The row that answered the request at `seq`, if one has.
  std::optional<Row> answer_to(int64_t seq) const;

  Mark mark() const { return {*state_, change_.rows.size(), change_.erased.size()}; }
  void rewind(const Mark& mark);

 private:
  Store& store_;
  std::shared_ptr<RecordState> state_;
  ChainChange change_;
};

}  // namespace kslate
