#pragma once

#include "keystone/command.h"
#include "keystone/process.h"

// Each file adds its own commands.
namespace kslate::keystone {

void add_set_up(Commands& commands);
void add_goal(Commands& commands);
void add_planner(Commands& commands);
void add_dispatch(Commands& commands);
void add_run(Commands& commands);
void add_hub(Commands& commands);
void add_budget(Commands& commands);
void add_assurance(Commands& commands);
void add_identity(Commands& commands);
void add_ledger(Commands& commands);
void add_mem(Commands& commands);
void add_ctx(Commands& commands);
void add_conversation(Commands& commands);
void add_signal(Commands& commands);
void add_scout(Commands& commands);
void add_vantage(Commands& commands);
void add_verify(Commands& commands);
void add_reconcile(Commands& commands);
/// It offers some of those that were added before it.
void add_studio(Commands& commands);

Outcome show_change(const Input& input);

inline const Argument kId{"ID", "The record's id"};
inline const Argument kDirective{"DIRECTIVE", "The directive's id or digest"};
inline const Argument kForGoal{"--goal", "The goal that it serves", Argument::kOptional};
inline const Argument kFromRun{"--run", "The run that it comes from (default: KEYSTONE_RUN)", Argument::kOptional};
inline const Argument kBasis{"--basis", "What you looked at, as `keystone vantage status` printed it"};

/// The goal and the run that a record comes from, by the flags or by the variables that `run start` sets. Finding them
/// reads the stores of goal and run.
struct Origin {
  Origin(Session& session, const Input& input);

  /// Each may be empty.
  std::string goal;
  std::string run;
  Citations cites;
};

/// `ID: what`, with the record's values as data.
Outcome reported(const Record& record, std::string_view what);

/// A program's output as a record keeps it.
Json kept_output(const Finished& finished);
/// Passes a program's output on to standard error, safe for a terminal.
void echo_output(std::string_view bytes);

int run_keystone(int argc, char** argv);

}  // namespace kslate::keystone
