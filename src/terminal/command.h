#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "terminal/usage_error.h"

// How both programs declare their commands, and how a command reads what it was given.
namespace kslate::terminal {

/// An option or, if its name is in capitals, a positional argument.
struct Argument {
  enum Kind { kRequired, kOptional, kFlag, kMany, kPairs };

  /// Several are separated by commas.
  std::string_view name;
  std::string_view help;
  Kind kind = kRequired;
  /// What the help calls its value.
  std::string_view value_name = "TEXT";
  /// Shown in the help. The command's Input has it if the argument is left out.
  std::string default_value;
  std::vector<std::string> choices;
  /// The least and the most that a whole number may be.
  std::optional<std::pair<int, int>> range;
  /// Says what is wrong with a value; empty if nothing.
  std::function<std::string(const std::string&)> fault;
  /// The names of other arguments of the command.
  std::vector<std::string> needs;
  std::vector<std::string> excludes;
  /// For kMany: a word may hold several values.
  bool splits_at_commas = false;
};

using Arguments = std::vector<Argument>;

Arguments operator+(Arguments first, const Arguments& second);

/// An optional argument that takes a whole number of at least `least`.
Argument number_argument(std::string_view name, std::string_view help, int64_t least);
/// An optional argument that takes a duration above zero. With a zero default, it has none.
Argument duration_argument(std::string_view name, std::string_view help, Duration default_value = {});
Argument file_argument(std::string_view name, std::string_view help);
Argument required(Argument argument);
Argument needing(std::string other, Argument argument);
Argument excluding(std::string other, Argument argument);

inline const Argument kJson{"--json", "Print JSON", Argument::kFlag};
inline const Argument kText{"TEXT", "The text; - reads standard input", Argument::kOptional};
inline const Argument kTextFile{"--file", "Read the text from a file", Argument::kOptional};

/// What a command line gave, by the arguments' names. Values that cannot mean anything are thrown as UsageError.
class Input {
 public:
  using Given = std::map<std::string, std::vector<std::string>, std::less<>>;

  explicit Input(Given given) : given_(std::move(given)) {}

  bool has(std::string_view name) const { return !all(name).empty(); }
  bool wants_json() const { return has(kJson.name); }
  const std::vector<std::string>& all(std::string_view name) const;
  std::string text(std::string_view name, std::string_view otherwise = {}) const;
  /// Zero or more.
  std::optional<int64_t> count(std::string_view name) const;
  std::optional<double> amount(std::string_view name) const;
  /// For a `duration_argument`. Zero if it has no value.
  Duration duration(std::string_view name) const;
  int64_t seconds(std::string_view name, std::string_view otherwise) const;
  /// It must be one of the choices, the first of which is the default.
  std::string choice(std::string_view name, const std::vector<std::string_view>& choices) const;
  /// `kText` or `kTextFile`, which must not be blank. A file's lines end in LF, and its last has no ending.
  std::string prose() const;

 private:
  Given given_;
};

/// The name under which every Input has the program's own name, as it was called.
inline constexpr std::string_view kProgramName = "PROGRAM";

struct Command {
  /// The heading under which the help lists it.
  std::string_view section = "Subcommands";
  std::string_view name;
  std::string_view summary;
  Arguments arguments;
  /// Reports failure by throwing.
  std::function<void(const Input&)> run;
  /// The command that it is a subcommand of; empty if it stands alone.
  std::string_view parent;
};

using Commands = std::vector<Command>;

/// Ends a command with status 1, once it has printed why.
struct Failed : std::exception {};

struct Program {
  std::string_view name;
  std::string_view summary;
  std::string_view footer;
  /// These may stand before a command's name. A command that takes one lists it too.
  Arguments arguments;
  /// The summary of a command that has subcommands.
  std::function<std::string_view(std::string_view parent)> summary_of_parent;
  Commands commands;
};

/// Parses the words, and runs the command that they name. `given` has what the program has already taken from them.
/// The exit status is 0 if it was done, 1 if it was refused or failed, and 2 for wrong usage.
int run(const Program& program, const std::function<std::vector<std::string>(Input::Given& given)>& words);

}  // namespace kslate::terminal
