#pragma once

#include <functional>

#include "cli/terminal.h"
#include "keystone/session.h"

namespace kslate::keystone {

/// A name in capitals is positional.
struct Argument {
  enum Kind { kRequired, kOptional, kFlag, kMany, kPairs };

  std::string_view name;
  std::string_view help;
  Kind kind = kRequired;
};

inline constexpr Argument kText{"TEXT", "The text; - reads standard input", Argument::kOptional};
inline constexpr Argument kTextFile{"--file", "Read the text from a file", Argument::kOptional};

/// What a command line gave. Values that cannot mean anything are thrown as UsageError.
class Input {
 public:
  explicit Input(std::map<std::string, std::vector<std::string>, std::less<>> given) : given_(std::move(given)) {}

  bool has(std::string_view name) const { return !all(name).empty(); }
  const std::vector<std::string>& all(std::string_view name) const;
  std::string text(std::string_view name, std::string_view otherwise = {}) const;
  /// Zero or more.
  std::optional<int64_t> count(std::string_view name) const;
  std::optional<double> amount(std::string_view name) const;
  int64_t seconds(std::string_view name, std::string_view otherwise) const;
  /// It must be one of the choices, the first of which is the default.
  std::string choice(std::string_view name, const std::vector<std::string_view>& choices) const;
  /// `kText` or `kTextFile`, which must not be blank. A file's lines end in LF, and its last has no ending.
  std::string prose() const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> given_;
};

struct Outcome {
  /// What `--json` prints.
  Json data;
  /// For people. Without any, they get the data as an outline.
  std::vector<std::string> lines;
  bool ok = true;
  /// A text that is the whole result. A file or a pipe gets it as it is.
  std::optional<std::string> document;
};

struct Command {
  /// Empty for one that stands alone.
  std::string_view group;
  std::string_view name;
  std::string_view summary;
  std::vector<Argument> arguments;
  std::function<Outcome(const Input&)> run;
};

using Commands = std::vector<Command>;

/// How an owner's records are listed and shown.
struct Listing {
  std::string_view class_name;
  /// Paths into a description, with dots.
  std::vector<std::string_view> columns;
  /// A record's values, with what can be derived from them. `whole` is false in a list.
  std::function<Json(Session&, const Record&, bool whole)> describe;
  /// The other stores that `describe` reads.
  Owners also_reads;
  /// The id, if the name is of another kind.
  std::function<std::string(Session&, const std::string&)> resolve;
};

/// The first is the owner's main class.
void add_list_and_show(Commands& commands, const std::vector<Listing>& listings);

/// The record's values, with the entries of those lists.
Json values_with(Session& session, const Record& record, const std::vector<std::string_view>& lists);

/// Rows of text in aligned columns.
std::vector<std::string> table(const Json::Array& items, const std::vector<std::string_view>& columns);
/// A JSON value as indented lines.
std::vector<std::string> outline(const Json& value);

}  // namespace kslate::keystone
