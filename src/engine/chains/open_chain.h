#pragma once

#include <optional>
#include <string>

#include "rules/chain.h"
#include "store/store.h"

namespace kslate {

struct NewRow {
  Row row;
  StoredRow stored;
  /// Set by the chain that takes the row. It rises with each row, across chains.
  uint64_t turn = 0;
};

/// A chain that a batch has locked and may add to.
class OpenChain {
 public:
  /// A saved position of the chain, to which `rewind` rolls a transaction back.
  struct Mark {
    RecordState state;
    size_t rows = 0;
    size_t erased = 0;
  };

  OpenChain(Store& store, StatePtr stored, bool in_archive);
  /// An empty chain with a new epoch.
  OpenChain(Store& store, const std::string& record);

  const RecordState& state() const { return *state_; }
  const ChainChange& change() const { return change_; }
  const std::vector<NewRow>& new_rows() const { return rows_; }
  std::vector<NewRow>& new_rows() { return rows_; }
  bool replaces_index() const { return replaces_index_; }

  bool is_changed() const { return !rows_.empty() || change_.retires() || replaces_index_; }

  void retire(Fate fate) { change_.fate = fate; }
  /// Makes the batch rebuild all of a stored chain's index entries, and not just those that change.
  void replace_index() { replaces_index_ = change_.before != nullptr; }

  /// Hashes and appends a row, whose `payload_digest` must be set. The result stays valid until the chain next changes.
  const Row& append(Row row, std::string payload);
  /// Appends a row that is already encoded and hashed.
  const Row& adopt(NewRow added);

  CheckedRow row_at(int64_t seq) const;
  /// The field's current value; nothing if it is unwritten or redacted.
  std::optional<Json> value_of(const std::string& field) const;

  /// Like `load_headers`, but includes the rows that this batch has added.
  std::vector<Row> headers(RowRange versions) const;
  /// The version that the field had at that record version.
  int64_t version_then(const std::string& field, int64_t record_version) const;
  /// The row that answered the value request at `seq`, if there is one.
  std::optional<Row> answer_to(int64_t seq) const;

  Mark mark() const { return {*state_, rows_.size(), change_.erased.size()}; }
  void rewind(const Mark& mark);

 private:
  Store& store_;
  std::shared_ptr<RecordState> state_;
  ChainChange change_;
  std::vector<NewRow> rows_;
  bool replaces_index_ = false;
};

}  // namespace kslate
