#pragma once

#include <optional>
#include <string>

#include "rules/chain.h"
#include "store/store.h"

namespace kslate {

struct NewRow {
  Row row;
  StoredRow stored;
};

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
  const ChainChange& change() const { return change_; }
  const std::vector<NewRow>& new_rows() const { return rows_; }
  std::vector<NewRow>& new_rows() { return rows_; }
  bool replaces_index() const { return replaces_index_; }

  bool is_changed() const { return !rows_.empty() || change_.retires() || replaces_index_; }

  void retire(Fate fate) { change_.fate = fate; }
  /// Has all of a stored chain's index entries made afresh, and not just those that change.
  void replace_index() { replaces_index_ = change_.before != nullptr; }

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
