#include <fmt/format.h>

#include "base/environment.h"
#include "base/text.h"
#include "keystone/actions/merging.h"
#include "keystone/commands/commands.h"
#include "keystone/web_api.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

constexpr const char* kGitHubApi = "https://api.github.com";

Outcome told(const Merge& merge, std::string_view hoped_for) {
  Outcome result = reported(merge.record, merge.outcome == "merged"
                                              ? fmt::format("merged {} into {} as {}", short_commit(merge.commit),
                                                            merge.record.text("proposal", "target"), merge.merge_commit)
                                              : "failed, and needs a new permit: " + merge.reason);
  result.ok = merge.outcome == hoped_for;
  return result;
}

Outcome merge(const Input& input) {
  const std::optional<std::string> commit =
      input.has("--commit") ? std::optional(input.text("--commit")) : std::nullopt;
  const Merged merged =
      merge_change(Workspace::open(), {input.text(kDirective.name), commit, forge_in(input), echo_output});
  for (const std::string& remark : merged.remarks()) fmt::print(stderr, "keystone: {}\n", printable(remark));
  Outcome outcome = told(merged.merge, "merged");
  outcome.ok = outcome.ok && merged.failed_checks.empty();
  return outcome;
}

Outcome give_up(const Input& input) {
  return told(abandon(Workspace::open(), input.text(kDirective.name), input.prose()), "failed");
}

Json describe(Session& session, const Record& record, bool whole) {
  return whole ? values_with(session, record, {"answers"}) : record.values();
}

}  // namespace

std::vector<Argument> forge_arguments() {
  return {{"--github", "OWNER/REPOSITORY: merge through a pull request, with GITHUB_TOKEN", Argument::kOptional},
          {"--pull", "Its number (default: the branch's open one, or a new one)", Argument::kOptional},
          {"--merge-method", "merge, squash or rebase (default: the first that GitHub allows)", Argument::kOptional},
          {"--bypass-rules", "The token may merge a pull request that the target's rules block", Argument::kFlag},
          {"--github-api", "The API's URL (default: GITHUB_API_URL, or GitHub's own)", Argument::kOptional}};
}

std::optional<ForgeSettings> forge_in(const Input& input) {
  const std::string repository = input.text("--github");
  if (repository.empty()) {
    for (const Argument& argument : forge_arguments()) {
      if (argument.name != "--github" && input.has(argument.name))
        throw terminal::UsageError(fmt::format("{} needs --github", argument.name));
    }
    return std::nullopt;
  }
  const auto is_part = [](std::string_view part) {
    return is_name("x" + std::string(part)) && part.find_first_not_of('.') != std::string_view::npos;
  };
  if (!is_part(class_of(repository)) || !is_part(id_of(repository)))
    throw terminal::UsageError("give --github as OWNER/REPOSITORY");
  const std::string from_environment = environment("GITHUB_API_URL");
  const std::string api = input.text("--github-api", from_environment.empty() ? kGitHubApi : from_environment);
  return ForgeSettings{"github",
                       checked_base_url("--github-api", api),
                       repository,
                       input.has("--merge-method") ? input.choice("--merge-method", {"merge", "squash", "rebase"}) : "",
                       input.count("--pull"),
                       input.has("--bypass-rules")};
}

void add_ledger(Commands& commands) {
  std::vector<Argument> arguments = forge_arguments();
  arguments.insert(
      arguments.begin(),
      {kDirective, {"--commit", "Refuse unless the permit is for this commit, in full", Argument::kOptional}});
  commands.push_back(
      {"ledger", "merge", "Spend the permit, then merge exactly the reviewed commit", arguments, merge, kPerson});
  commands.push_back({"ledger",
                      "abandon",
                      "Say why a spent permit's merge is given up, if it has not happened",
                      {kDirective, kText, kTextFile},
                      give_up,
                      kPerson});
  add_list_and_show(commands,
                    {{"merges", {"id", "outcome.outcome", "proposal.target", "outcome.merge_commit"}, describe}});
}

}  // namespace kslate::keystone
