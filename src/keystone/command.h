#pragma once

#include <functional>

#include "keystone/session.h"
#include "terminal/command.h"
#include "terminal/layout.h"
#include "terminal/output.h"

namespace kslate::keystone {

using terminal::Argument;
using terminal::Input;
using terminal::kText;
using terminal::kTextFile;
using terminal::outline;
using terminal::table;

struct Outcome {
  /// What `--json` prints.
  Json data;
  /// For people. Without any, they get the data as an outline.
  std::vector<std::string> lines;
  bool ok = true;
  /// A text that is the whole result. A file or a pipe gets it as it is.
  std::optional<std::string> document;
};

enum Caller : uint8_t { kAnyone, kPerson };

/// A command that returns its result, so that the command line and Studio can each show it their way.
struct Command {
  /// Empty for one that stands alone.
  std::string_view group;
  std::string_view name;
  std::string_view summary;
  std::vector<Argument> arguments;
  std::function<Outcome(const Input&)> run;
  /// A command that approves, decides or loosens a limit is for people, and is refused inside a run or a check.
  Caller caller = kAnyone;
};

Outcome carry_out(const Command& command, const Input& input);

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
};

/// The first is the owner's main class.
void add_list_and_show(Commands& commands, const std::vector<Listing>& listings);

/// The record's values, with the entries of those lists.
Json values_with(Session& session, const Record& record, const std::vector<std::string_view>& lists);

}  // namespace kslate::keystone
