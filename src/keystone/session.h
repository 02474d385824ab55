#pragma once

#include <map>

#include "api/writes.h"
#include "client/client.h"
#include "keystone/record.h"
#include "keystone/workspace.h"

namespace kslate::keystone {

using Owners = std::vector<std::string_view>;
using Citations = std::vector<Citation>;

/// Writes to one record, which apply together, and only if the fields that they set are as they were read.
class Edit {
 public:
  explicit Edit(Record as_read) : as_read_(std::move(as_read)) {}

  Edit& put(std::string_view field, Json value, const Citations& cites = {});
  Edit& append(std::string_view field, Json value, const Citations& cites = {});
  /// Any other write. `members` are those of its body.
  Edit& add(std::string_view op, std::string_view field, Json members, const Citations& cites = {});
  /// Has the last write refused unless that field is still as it was read.
  Edit& resting_on(std::string_view field, std::string_view kind = {});

  const std::string& record() const { return as_read_.name(); }
  const Json::Array& writes() const { return writes_; }

 private:
  Record as_read_;
  Json::Array writes_;
};

/// One owner's turn at some of the stores. It holds their locks, taken in name order, for as long as it lives, so a
/// process must never have two, nor keep one while an agent, a check or a model works.
class Session {
 public:
  Session(Workspace workspace, std::string_view actor, const Owners& writes, const Owners& reads = {});

  const Workspace& workspace() const { return workspace_; }
  /// Throws if the store is missing or cannot be opened.
  Client& store(std::string_view owner);
  /// A call on a class, sent to its owner's store. Throws the refusal.
  Json ask(const Call& call);

  Record find(std::string_view class_name, std::string_view id);
  /// Throws unless it exists.
  Record get(std::string_view class_name, std::string_view id);
  /// Like `get`, for a directive or a pack, which may also be named by its content's digest.
  Record get_named(std::string_view class_name, const std::string& name);
  /// Oldest first, and without the entries of their lists.
  std::vector<Record> list(std::string_view class_name, const Json& where = {});
  /// All of them as a read shows each, up to the version in `record`.
  Json::Array entries(const Record& record, std::string_view field);
  /// Their values alone.
  Json::Array entry_values(const Record& record, std::string_view field);

  /// Returns the record as it then stands.
  Record commit(const Edit& edit);
  /// Commits an edit that creates a record, unless that exists with the same values. Throws if it has others.
  Record create(const Record& place, const Edit& edit);

 private:
  struct Held {
    std::unique_ptr<File> lock;
    std::unique_ptr<Client> client;
  };
  std::unique_ptr<Client> open(std::string_view owner, bool writes) const;

  Workspace workspace_;
  std::string actor_;
  std::map<std::string_view, Held> held_;
};

/// Makes the owner's embedded store, or brings its classes up to date.
void create_store(const Workspace& workspace, const Owner& owner);

}  // namespace kslate::keystone
