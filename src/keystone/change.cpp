#include "keystone/change.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "base/crypto.h"
#include "base/text.h"
#include "keystone/git.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

constexpr size_t kPartDigits = 32;

std::string digests_of(const std::vector<Record>& records) {
  std::string digests;
  for (const Record& record : records) digests += record.digest();
  return digests;
}

std::string name_of_part(const std::string& part) { return part.substr(0, part.find('=')); }

}  // namespace

std::string content_digest(const Record& record) { return digest_of(canonical(record.value("content"))); }

std::string id_named(Session& session, std::string_view class_name, const std::string& name) {
  if (!name.starts_with("sha256:")) return name;
  std::vector<std::string> ids;
  for (const Record& record : session.list(class_name)) {
    if (content_digest(record) == name) ids.push_back(record.id());
  }
  // A pack is all content, so any with that digest will do.
  if (ids.size() > 1 && class_name != "packs")
    throw std::runtime_error(fmt::format("several have that content; name one of: {}", fmt::join(ids, ", ")));
  return ids.empty() ? name : ids.front();
}

Record directive_named(Session& session, const std::string& name) {
  return session.get("directives", id_named(session, "directives", name));
}

bool is_approved(const Record& directive) { return directive.cites("approval", directive.cite("content")); }

void require_open(const Record& directive) {
  if (directive.text("state") == "open") return;
  throw std::runtime_error(fmt::format("the directive {} is {}", directive.id(), directive.text("state")));
}

Basis& Basis::add(std::string_view name, std::string_view digests) {
  return add_commit(name, sha256_hex(digests).substr(0, kPartDigits));
}

Basis& Basis::add_commit(std::string_view name, std::string_view commit) {
  parts_.push_back(fmt::format("{}={}", name, commit.empty() ? "none" : commit));
  return *this;
}

std::string Basis::text() const { return fmt::to_string(fmt::join(parts_, ",")); }

void Basis::require_same(const std::string& seen, std::string_view since) const {
  const std::vector<std::string> declared = absl::StrSplit(seen, ',');
  if (!std::ranges::equal(declared, parts_, {}, name_of_part, name_of_part)) {
    throw terminal::UsageError(
        "that is not a basis for this approval; `keystone vantage status` prints the one to give");
  }
  std::vector<std::string> moved;
  for (size_t index = 0; index < parts_.size(); ++index) {
    if (declared[index] != parts_[index]) moved.push_back(name_of_part(parts_[index]));
  }
  if (moved.empty()) return;
  throw Refusal(Code::kStaleBasis,
                fmt::format("the basis is stale: the {} changed since {}; look again with `keystone vantage status`",
                            fmt::join(moved, " and the "), since),
                Json::object({{"changed", to_json(moved)}}));
}

Basis basis_of_directive(Session& session, const Record& directive) {
  const Record goal = session.get("goals", directive.text("assignment", "goal"));
  return Basis()
      .add("goal", goal.cite("purpose").digest + goal.cite("state").digest)
      .add("directive", directive.cite("content").digest + directive.cite("assignment").digest);
}

Json::Array findings_of(Session& session, const Record& review) {
  Json::Array findings = session.entry_values(review, "findings");
  for (int64_t number = 0; Json & finding : findings) {
    // One that was redacted may have blocked, so it does until it is resolved.
    if (finding.is_null()) finding = Json::object({{"text", "(redacted)"}, {"blocking", true}});
    finding.set("number", ++number);
  }
  for (const Json& resolution : session.entry_values(review, "resolutions")) {
    if (!resolution.is_null())
      findings.at(resolution.at("finding").as_int64() - 1).set("resolution", resolution.at("text"));
  }
  return findings;
}

Change::Change(Session& session, Record its_directive)
    : directive(std::move(its_directive)),
      runs(session.list("executions", Json::object({{"directive", directive.id()}}))),
      reviews(session.list("reviews", Json::object({{"directive", directive.id()}}))),
      permit(session.find("permits", directive.id())),
      merge(session.find("merges", directive.id())) {}

std::string Change::branch_head(const Workspace& workspace) const {
  return Git(workspace.repository()).remote_head(where("remote"), where("branch"));
}

const Record* Change::review_of(const std::string& commit) const {
  const Record* newest = nullptr;
  for (const Record& review : reviews) {
    if (review.has("verdict") && review.text("subject", "commit") == commit) newest = &review;
  }
  return newest;
}

std::vector<std::string> Change::obstacles(Session& session, const std::string& head) const {
  if (directive.text("state") != "open") return {"the directive is " + directive.text("state")};
  if (!is_approved(directive)) return {"the directive, as it now reads, is not approved"};
  if (head.empty()) return {fmt::format("{} has no branch {}", where("remote"), where("branch"))};
  const Record* review = review_of(head);
  if (review == nullptr)
    return {fmt::format("{} is at {}, which has no finished review", where("branch"), short_commit(head))};
  std::vector<std::string> found;
  if (review->text("subject", "directive_digest") != content_digest(directive)) {
    found.push_back(fmt::format("the review {} is of work on an earlier text of the directive", review->id()));
  }
  if (member(review->value("verdict"), "passed") != Json(true))
    found.push_back(fmt::format("a check failed in the review {}", review->id()));
  // In any review of the commit, so that a new one does not bury a finding.
  for (const Record& other : reviews) {
    if (other.text("subject", "commit") != head) continue;
    for (const Json& finding : findings_of(session, other)) {
      if (!finding.at("blocking").as_bool() || finding.find("resolution") != nullptr) continue;
      found.push_back(
          fmt::format("finding {} of the review {} blocks it", finding.at("number").as_int64(), other.id()));
    }
  }
  return found;
}

Basis Change::basis(const std::string& head) const {
  return Basis()
      .add("directive", directive.digest())
      .add("runs", digests_of(runs))
      .add("reviews", digests_of(reviews))
      .add_commit("branch", head);
}

Json Change::action(const std::string& commit) const {
  return Json::object({{"directive", directive.id()},
                       {"directive_digest", content_digest(directive)},
                       {"review", review_of(commit)->id()},
                       {"commit", commit},
                       {"remote", where("remote")},
                       {"branch", where("branch")},
                       {"target", where("target")}});
}

std::string Change::permit_state() const { return state_of_permit(permit); }

bool Change::has_good_permit(const std::string& head) const {
  return permit_state() == "granted" && member(permit.field("merge"), "invocation").text("basis") == basis(head).text();
}

std::string Change::outcome() const {
  return permit_state() == "spent" && merge.cites("outcome", permit.cite("merge")) ? merge.text("outcome", "outcome")
                                                                                   : "";
}

Change read_change(const Workspace& workspace, std::string_view actor, const std::string& directive) {
  Session session(workspace, actor, {}, kPath);
  return {session, directive_named(session, directive)};
}

std::string state_of_permit(const Record& permit) {
  const Json& grant = permit.field("merge");
  const bool expired = grant.text("state") == "granted" && parse_time(grant.text("grant_expires_at")) <= system_now();
  return expired ? "expired" : std::string(grant.text("state"));
}

std::string state_of_run(const Workspace& workspace, const Record& run) {
  // Only the workspace that started a run can tell. A store of its own is never another's.
  const bool is_ours =
      workspace.gateway_of("run").empty() || (run.text("start", "host") == host_name() &&
                                              run.text("start", "workspace") == as_utf8(workspace.folder().string()));
  return run.text("state") == "running" && is_ours && !workspace.is_occupied(run.name()) ? "died" : run.text("state");
}

}  // namespace kslate::keystone
