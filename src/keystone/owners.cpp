#include "keystone/owners.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace kslate::keystone {
namespace {

// `landed` is where each owner on a change's path cites the merge that ended it.
constexpr OwnedClass kReviews{"reviews", "review", R"(
    directive: { type: string, index: true }
    subject: { type: object }
    verdict: { type: object }
    findings: { mode: append, type: object }
    resolutions: { mode: append, type: object }
    landed: { mode: append, type: object })"};
constexpr OwnedClass kBudgets{"budgets", "budget", R"(
    plan: { type: object })"};
constexpr OwnedClass kTranscripts{"transcripts", "transcript", R"(
    turns: { mode: append, type: object })"};
constexpr OwnedClass kPacks{"packs", "context pack", R"(
    content: { type: object })"};
constexpr OwnedClass kDirectives{"directives", "directive", R"(
    content: { type: object }
    assignment: { type: object }
    approval: { type: object, premises: required }
    state: { type: string, enum: [open, closed, dropped], initial: [open], transitions: { open: [closed, dropped] } }
    landed: { mode: append, type: object })"};
constexpr OwnedClass kGoals{"goals", "goal", R"(
    purpose: { type: string }
    state: { type: string, enum: [open, done, dropped], initial: [open], transitions: { open: [done, dropped] } }
    landed: { mode: append, type: object })"};
constexpr OwnedClass kCalls{"calls", "call", R"(
    goal: { type: string, index: true }
    request: { type: object }
    state:
      type: string
      enum: [started, finished, cut_off, failed]
      transitions: { started: [finished, cut_off, failed], cut_off: [started], failed: [started] }
    attempts: { mode: append, type: object }
    used: { type: object })"};
constexpr OwnedClass kPermits{"permits", "permit", R"(
    merge: { mode: authority, type: object }
    landed: { mode: append, type: object })"};
constexpr OwnedClass kActors{"actors", "acting execution", R"(
    execution: { type: object })"};
constexpr OwnedClass kMerges{"merges", "merge", R"(
    proposal: { type: object }
    answers: { mode: append, type: object }
    outcome: { type: object })"};
constexpr OwnedClass kNotes{"notes", "note", R"(
    note: { type: object })"};
constexpr OwnedClass kPlans{"plans", "plan", R"(
    goal: { type: string }
    graph: { type: object })"};
constexpr OwnedClass kTemplates{"plan-templates", "template", R"(
    graph: { type: object })"};
constexpr OwnedClass kPlanRuns{"plan-runs", "plan run", R"(
    start: { type: object }
    events: { mode: append, type: object }
    landed: { mode: append, type: object })"};
constexpr OwnedClass kExecutions{"executions", "run", R"(
    directive: { type: string, index: true }
    start: { type: object }
    state:
      type: string
      enum: [running, finished, died]
      initial: [running]
      transitions: { running: [finished, died], died: [running] }
    result: { type: object }
    landed: { mode: append, type: object })"};
constexpr OwnedClass kQuestions{"questions", "question", R"(
    question: { type: string }
    work: { mode: task, lease: 30m }
    findings: { type: string, fence: work })"};
constexpr OwnedClass kSignals{"signals", "signal", R"(
    remark: { type: object })"};

constexpr std::string_view kDocument = R"(---
apiVersion: kslate.dev/v1alpha1
kind: SharedContext
metadata: {{ name: {0} }}
spec:
  description: "Keystone: each record is one {1}."
  owner: {2}
  fields:{3}
  roles:
    {2}: {{ identities: ["local:{2}", "apikey:keystone/{2}"], read: ["*"], write: ["*"], claim: ["*"], redact: true }}
    readers: {{ identities: ["local:*", "apikey:keystone/*"], read: ["*"] }}
)";
constexpr std::string_view kSpender =
    R"(    ledger: { identities: ["local:ledger", "apikey:keystone/ledger"], spend: [merge] }
)";

}  // namespace

std::span<const Owner> owners() {
  static const std::vector<Owner> all{
      {"assurance", "Reviews, each of one commit", {kReviews}},
      {"budget", "What a goal may spend on models", {kBudgets}},
      {"conversation", "Transcripts", {kTranscripts}},
      {"ctx", "Context packs", {kPacks}},
      {"dispatch", "An agent's instructions, and their approval", {kDirectives}},
      {"goal", "Why a piece of work is done", {kGoals}},
      {"hub", "Calls to models", {kCalls}},
      {"identity", "Acting executions, and permits to merge", {kPermits, kActors}},
      {"ledger", "Merges", {kMerges}},
      {"mem", "Decisions, things to do, and evidence", {kNotes}},
      {"planner", "Graphs of steps, their templates and their runs", {kPlans, kTemplates, kPlanRuns}},
      {"run", "Executions of agents", {kExecutions}},
      {"scout", "Research questions", {kQuestions}},
      {"signal", "What hindered or helped agents", {kSignals}},
  };
  return all;
}

std::vector<std::string_view> owner_names() {
  std::vector<std::string_view> names(owners().size());
  std::ranges::transform(owners(), names.begin(), &Owner::name);
  return names;
}

const Owner& owner_named(std::string_view name) {
  const auto found = std::ranges::find(owners(), name, &Owner::name);
  if (found != owners().end()) return *found;
  throw std::runtime_error(
      fmt::format("there is no owner {}; they are: {}", in_quotes(name), fmt::join(owner_names(), ", ")));
}

const Owner& owner_of_class(std::string_view class_name) {
  for (const Owner& owner : owners()) {
    if (std::ranges::count(owner.classes, class_name, &OwnedClass::name) > 0) return owner;
  }
  throw std::runtime_error(fmt::format("no owner has a class {}; `keystone policy` shows them", in_quotes(class_name)));
}

std::string_view noun_of(std::string_view class_name) {
  return std::ranges::find(owner_of_class(class_name).classes, class_name, &OwnedClass::name)->noun;
}

std::string policy_of(const Owner& owner) {
  std::string text;
  for (const OwnedClass& owned : owner.classes) {
    text += fmt::format(kDocument, owned.name, owned.noun, owner.name, owned.fields);
    if (owned.name == kPermits.name) text += kSpender;
  }
  return text;
}

std::string local_identity(std::string_view owner) { return fmt::format("local:{}", owner); }

}  // namespace kslate::keystone
