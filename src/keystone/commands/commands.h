#pragma once

#include "keystone/change/overview.h"
#include "keystone/command.h"
#include "keystone/running/job.h"

// Each file adds its own commands.
namespace kslate::keystone {

void add_set_up(Commands& commands);
void add_adding(Commands& commands);
void add_work(Commands& commands);
void add_deciding(Commands& commands);
void add_show(Commands& commands);
void add_audit(Commands& commands);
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

/// A change with its checks, its findings and its diff, for a person.
Texts lines_of(const Overview& overview);

/// The flags that send a merge through GitHub, and what they say; nothing without them.
std::vector<Argument> forge_arguments();
std::optional<ForgeSettings> forge_in(const Input& input);

inline const Argument kId{"ID", "The record's id"};
inline const Argument kChange{"ID", "The change"};
inline const Argument kSince{"--since", "Audit the target's commits after this one, and not since init",
                             Argument::kOptional};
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

/// What is masked in the caller's texts: for a person, only the long secrets.
Secrets secrets_of_caller();
/// The text that a command was given, masked in that way.
std::string text_in(const Input& input);
/// Passes a program's output on to standard error, safe for a terminal.
void echo_output(std::string_view bytes);

int run_keystone(int argc, char** argv);

}  // namespace kslate::keystone
