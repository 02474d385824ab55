#pragma once

#include <functional>
#include <map>
#include <memory>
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

  /// The argument's name. An option's alternative names are separated by commas.
  std::string_view name;
  std::string_view help;
  Kind kind = kRequired;
  /// What the help calls its value.
  std::string_view value_name = "TEXT";
  /// The value that the Input has if the argument is left out. It is shown in the help.
  std::string default_value;
  std::vector<std::string> choices;
  /// The least and the most that a whole number may be.
  std::optional<std::pair<int, int>> range;
  /// Says what is wrong with a value; empty if nothing.
  std::function<std::string(const std::string&)> fault;
  /// The names of the command's other arguments that this one requires, and that it excludes.
  std::vector<std::string> needs;
  std::vector<std::string> excludes;
  /// For kMany: a word may hold several values.
  bool splits_at_commas = false;
};

/// A list of arguments. Copies share their items, since every start of a program builds the lists of all its commands.
class Arguments {
 public:
  Arguments() = default;
  Arguments(std::initializer_list<Argument> arguments) : Arguments(std::vector(arguments)) {}
  explicit Arguments(std::vector<Argument> arguments)
      : groups_{std::make_shared<const std::vector<Argument>>(std::move(arguments))} {}

  /// The items of both, in order.
  Arguments operator+(const Arguments& others) const;
  std::vector<Argument> items() const;

 private:
  std::vector<std::shared_ptr<const std::vector<Argument>>> groups_;
};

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
inline const Argument kTextFile{"--file", "Read the text from a file", Argument::kOptional, "FILE"};

/// A command line's values, by argument name. An invalid value is thrown as UsageError.
class Input {
 public:
  using Given = std::map<std::string, std::vector<std::string>, std::less<>>;

  explicit Input(Given given) : given_(std::move(given)) {}

  bool has(std::string_view name) const { return !all(name).empty(); }
  bool wants_json() const { return has(kJson.name); }
  const std::vector<std::string>& all(std::string_view name) const;
  std::string text(std::string_view name, std::string_view otherwise = {}) const;
  /// The argument as a whole number of zero or more; nothing if it is absent.
  std::optional<int64_t> count(std::string_view name) const;
  std::optional<double> amount(std::string_view name) const;
  /// The value of a `duration_argument`; zero if it has none.
  Duration duration(std::string_view name) const;
  int64_t seconds(std::string_view name, std::string_view otherwise) const;
  /// The argument's value, which must be one of `choices`. The first choice is the default.
  std::string choice(std::string_view name, const std::vector<std::string_view>& choices) const;
  /// The text given by `kText` or `kTextFile`, which must not be blank. A file's line endings become LF, and the last
  /// is dropped.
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
  /// The name of the parent command; empty for a top-level command.
  std::string_view parent;
};

using Commands = std::vector<Command>;

/// Ends a command with status 1, once it has printed why.
struct Failed : std::exception {};

struct Program {
  std::string_view name;
  std::string_view summary;
  std::string_view footer;
  /// Arguments that may stand before a command's name. A command that takes one must list it too.
  Arguments arguments;
  /// The summary of a command that has subcommands.
  std::function<std::string_view(std::string_view parent)> summary_of_parent;
  Commands commands;
};

/// Parses the words, and runs the command that they name. `given` has what the program has already taken from them.
/// The exit status is 0 if it was done, 1 if it was refused or failed, and 2 for wrong usage.
int run(const Program& program, const std::function<std::vector<std::string>(Input::Given& given)>& words);

}  // namespace kslate::terminal
