#include "keystone/owners/review.h"

#include <absl/strings/str_split.h>
#include <fnmatch.h>

#include <filesystem>

namespace kslate::keystone {
namespace {

bool has(const Texts& texts, const std::string& text) { return std::ranges::count(texts, text) > 0; }

/// The files in which a program finds what to run.
Texts scripts_of(const std::string& program) {
  if (program == "make") return {"Makefile", "makefile", "GNUmakefile"};
  if (program == "npm" || program == "yarn" || program == "pnpm" || program == "bun") return {"package.json"};
  if (program == "just") return {"justfile", "Justfile"};
  if (program == "tox") return {"tox.ini"};
  return {};
}

}  // namespace

Texts Subject::all_checks() const {
  Texts all = required;
  std::ranges::copy_if(checks, std::back_inserter(all),
                       [&](const std::string& check) { return !has(required, check); });
  return all;
}

Review Review::of(Record record, const Json::Array& findings, const Json::Array& resolutions) {
  Review review{record.id(), record.decoded<Subject>("subject").value_or(Subject()),
                record.decoded<Verdict>("verdict")};
  if (record.has("verdict") && !review.verdict) {
    // Its checks may have failed, so they count as failed until they pass.
    review.verdict = Verdict{review.subject.commit};
    for (const std::string& command : review.subject.all_checks())
      review.verdict->checks.push_back({{.failure = "its result was redacted"}, command});
  }
  for (const Json& entry : findings) {
    // One that was redacted may have blocked, so it does until it is resolved.
    Finding finding = entry.is_null() ? Finding{.text = "(redacted)", .is_blocking = true} : from_json<Finding>(entry);
    finding.review = review.id;
    finding.number = std::ssize(review.findings) + 1;
    review.findings.push_back(std::move(finding));
  }
  for (const Json& entry : resolutions) {
    const Resolution resolution = entry.is_null() ? Resolution() : from_json<Resolution>(entry);
    if (resolution.finding) review.findings.at(*resolution.finding - 1).resolution = resolution.text;
    if (!resolution.check.empty()) review.withdrawn.push_back(resolution.check);
  }
  review.record = std::move(record);
  return review;
}

std::vector<Standing> standings(const std::vector<Review>& reviews, const Candidate& candidate, const Texts& required) {
  std::vector<Standing> last;
  for (const Review& review : reviews) {
    const Subject& subject = review.subject;
    const bool is_of_commit = subject.commit == candidate.commit;
    const bool is_of_tree =
        is_of_commit && (subject.tree.empty() ? candidate.own_tree : subject.tree) == candidate.tree;
    if (!review.verdict || (subject.is_repeat && is_of_commit && !is_of_tree)) continue;
    for (const Check& check : review.verdict->checks) {
      const bool counts = has(required, check.command) ||
                          (!has(subject.required, check.command) && !has(review.withdrawn, check.command));
      const auto is_same = [&](const Standing& earlier) { return earlier.check->command == check.command; };
      std::erase_if(last, is_same);
      if (counts) last.push_back({&review, &check, is_of_commit, is_of_tree});
    }
  }
  return last;
}

Texts due_checks(const std::vector<Standing>& standings, const Texts& required) {
  Texts due = required;
  for (const Standing& standing : standings) {
    if ((standing.is_of_commit || !standing.check->succeeded()) && !has(due, standing.check->command))
      due.push_back(standing.check->command);
  }
  return due;
}

bool is_checked(const std::vector<Standing>& standings, const Texts& required) {
  const Texts due = due_checks(standings, required);
  const auto passed = std::ranges::count_if(
      standings, [](const Standing& standing) { return standing.is_of_tree && standing.check->succeeded(); });
  return !due.empty() && passed == std::ssize(due);
}

Texts files_named_by(const std::string& check, const Texts& paths) {
  Texts patterns;
  for (const std::string& word :
       Texts(absl::StrSplit(check, absl::ByAnyChar(" \t\n;&|()<>'\"=:`"), absl::SkipEmpty()))) {
    std::string pattern = std::filesystem::path(word).lexically_normal();
    if (pattern.ends_with('/')) pattern.pop_back();
    patterns.push_back(pattern);
    std::ranges::copy(scripts_of(word), std::back_inserter(patterns));
  }
  Texts named;
  std::ranges::copy_if(paths, std::back_inserter(named), [&](const std::string& path) {
    // A command may change its folder first, so the last part alone counts too.
    const std::string name = std::filesystem::path(path).filename();
    return has(patterns, name) || (path.find(' ') != std::string::npos && check.find(path) != std::string::npos) ||
           std::ranges::any_of(patterns, [&](const std::string& pattern) {
             return fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) == 0;
           });
  });
  return named;
}

}  // namespace kslate::keystone
