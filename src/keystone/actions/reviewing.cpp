#include "keystone/actions/reviewing.h"

#include <fmt/format.h>

#include "base/text.h"
#include "keystone/git/checkout.h"
#include "keystone/git/heads.h"
#include "keystone/settings.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

/// A commit that has the tree which the review is of.
std::string commit_to_check(const Git& git, const Subject& subject) {
  if (subject.tree.empty() || git.is_ancestor(subject.base, subject.commit)) return subject.commit;
  const Git unnamed(git.folder(), {{"GIT_AUTHOR_NAME", "Keystone"},
                                   {"GIT_AUTHOR_EMAIL", ""},
                                   {"GIT_COMMITTER_NAME", "Keystone"},
                                   {"GIT_COMMITTER_EMAIL", ""}});
  return unnamed.run(
      {"commit-tree", "--no-gpg-sign", subject.tree, "-p", subject.base, "-p", subject.commit, "-m", "Trial merge"});
}

/// `typed` are checks as they were given, before their secrets were masked.
Review run_checks(const Workspace& workspace, const Review& review, const std::string& remote,
                  const std::string& commit, const Texts& typed, const Echo& echo) {
  const Settings settings = settings_of(workspace);
  const Texts required = settings.required_checks();
  const std::string& name = review.record.name();
  stop_job(workspace, name);
  const Checkout checkout(workspace.git(), remote, commit, workspace.tree_for(name));
  const Texts commands = review.subject.all_checks();
  Verdict verdict{review.subject.commit, true};
  for (const std::string& command : commands) {
    const size_t index = std::ranges::find(required, command) - required.begin();
    const std::string script = index < required.size() ? settings.checks[index] : unmasked_command(command, typed);
    const Output output =
        run_job(workspace, {.record = name,
                            .command = {"sh", "-c", "--", script},
                            .folder = checkout.folder(),
                            .environment = {{"KEYSTONE_REVIEW", review.id}, {"PWD", checkout.folder()}},
                            .limit_seconds = settings.timeout_seconds,
                            .kept_bytes = kOutputBytes / commands.size(),
                            .echo = echo});
    forget_output(workspace, name);
    if (was_stopped(output)) throw std::runtime_error(fmt::format("the review {} was stopped", review.id));
    verdict.passed = verdict.passed && output.succeeded();
    verdict.checks.push_back({output, command});
  }
  Session session(workspace, "assurance", {"assurance"});
  return review_of(
      session, session.commit(Edit(review.record).put("verdict", to_json(verdict), {review.record.cite("subject")})));
}

Review create_review(Session& session, const std::string& id, const std::string& directive, const Subject& subject,
                     const Citation& source) {
  return review_of(
      session,
      session.commit(
          Edit(session.find("reviews", id)).put("directive", directive).put("subject", to_json(subject), {source})));
}

/// Fixes which commit the review is of, and on which target.
Subject subject_for(const Workspace& workspace, const Assignment& where, const Run& run, const Review& earlier) {
  const Git git = workspace.git();
  const Heads heads = Heads::fetch(git, where);
  const std::string commit = heads.branch.empty() ? earlier.subject.commit : heads.branch;
  if (commit.empty()) throw std::runtime_error(fmt::format("the remote has no branch {}; push it first", where.branch));
  if (earlier.record.exists() && commit != earlier.subject.commit) {
    throw std::runtime_error(fmt::format("the review {} is of {}, and {} is now at {}; choose another id", earlier.id,
                                         short_commit(earlier.subject.commit), where.branch, short_commit(commit)));
  }
  if (earlier.record.exists()) return earlier.subject;
  if (!git.is_ancestor(run.result.head, commit)) {
    throw std::runtime_error(fmt::format("{} on the remote does not hold the work of the run {}; push it, or run again",
                                         where.branch, run.id));
  }
  // A branch that conflicts is checked as it is, though it cannot land.
  const std::string tree = heads.target.empty() ? "" : git.merge(heads.target, commit).tree;
  return {.commit = commit,
          .branch = where.branch,
          .run = run.id,
          .directive_digest = run.start.directive_digest,
          .required = settings_of(workspace).required_checks(),
          .base = tree.empty() ? "" : heads.target,
          .tree = tree};
}

}  // namespace

Review review_work(const Workspace& workspace, const std::string& id, const std::string& run_id, const Texts& checks,
                   const Echo& echo) {
  const size_t count = checks.size() + settings_of(workspace).checks.size();
  if (count == 0 || count > kMostChecks)
    throw terminal::UsageError(fmt::format("give from 1 to {} of --check COMMAND", kMostChecks));
  const auto mark = workspace.occupy(record_name("reviews", id));
  auto session = std::make_unique<Session>(workspace, "assurance", Owners(), Owners{"assurance", "dispatch", "run"});
  const Run run = run_of(workspace, session->get("executions", run_id));
  const Directive directive = directive_named(*session, run.directive);
  Review review = review_of(*session, session->find("reviews", id));
  session.reset();
  if (!run.succeeded()) throw std::runtime_error(fmt::format("the run {} has not finished with exit status 0", run.id));
  Subject subject = subject_for(workspace, directive.where, run, review);
  if (!review.record.exists()) {
    subject.checks = masked_commands(checks);
    Session writing(workspace, "assurance", {"assurance"});
    review = create_review(writing, id, directive.id, subject, run.record.cite("result"));
  } else if (subject.run != run.id || subject.checks != masked_commands(checks)) {
    throw std::runtime_error(
        fmt::format("the review {} exists, and its subject differs; choose another id", in_quotes(id)));
  }
  if (review.verdict) return review;
  return run_checks(workspace, review, directive.where.remote, commit_to_check(workspace.git(), subject), checks, echo);
}

Texts check_again(const Workspace& workspace, const std::string& directive, const Merging& merging, const Echo& echo) {
  const auto turn = workspace.occupy("the repeats of " + directive);
  const Change change = read_change(workspace, "assurance", directive);
  const Git git = workspace.git();
  const Texts required = settings_of(workspace).required_checks();
  const auto last = standings(change.reviews, {merging.commit, merging.tree, git.tree_of(merging.commit)}, required);
  if (is_checked(last, required)) return {};
  const Review* first = change.review_of(merging.commit);
  if (first == nullptr)
    throw std::runtime_error(fmt::format("{} has no finished review", short_commit(merging.commit)));
  Subject subject = first->subject;
  subject.checks = due_checks(last, required);
  subject.required = required;
  subject.base = merging.base;
  subject.tree = merging.tree;
  subject.is_repeat = true;
  auto session = std::make_unique<Session>(workspace, "assurance", Owners{"assurance"});
  const std::string id = unused_id(*session, "reviews", directive + "-check", change.reviews.size() + 1);
  const Review begun = create_review(*session, id, directive, subject, first->record.cite("verdict"));
  session.reset();
  const auto mark = workspace.occupy(begun.record.name());
  const Review review =
      run_checks(workspace, begun, change.directive.where.remote,
                 merging.merge_commit.empty() ? commit_to_check(git, subject) : merging.merge_commit, {}, echo);
  Texts failed;
  for (const Check& check : review.verdict.value_or(Verdict()).checks) {
    if (!check.succeeded()) failed.push_back(check.command);
  }
  for (const Finding& finding : review.findings) {
    if (finding.blocks()) failed.push_back(fmt::format("finding {} of the review {}", finding.number, review.id));
  }
  return failed;
}

std::string unused_id(Session& session, std::string_view class_name, const std::string& stem, size_t number) {
  while (session.find(class_name, fmt::format("{}-{}", stem, number)).exists()) ++number;
  return fmt::format("{}-{}", stem, number);
}

}  // namespace kslate::keystone
