#include "keystone/running/hosts.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace kslate::keystone {
namespace {

constexpr size_t kLineBytes = 16 << 20;

struct Host {
  std::string_view name;
  /// A pattern for the word by which a command already runs it unattended.
  const char* unattended;
  const char* command;
  /// A pattern for the flags that say what it may do, and what it gets without one.
  const char* permission;
  const char* usual_permission;
};

constexpr std::array<Host, 3> kHosts{{
    {"claude", R"(\s(-p|--print)(\s|$))",
     R"(claude -p --verbose --output-format stream-json ${KEYSTONE_MAX_COST:+--max-budget-usd "$KEYSTONE_MAX_COST"})",
     "--permission-mode|--dangerously-skip", " --permission-mode acceptEdits"},
    {"codex", R"(\s(exec|e)(\s|$))", "codex exec --json",
     R"(\s(-s|--sandbox|--full-auto|--yolo|--dangerously-bypass-approvals))", " --sandbox workspace-write"},
    // The work tree is a new folder, but of a repository that the user has chosen.
    {"gemini", R"(\s(-p|--prompt)(\s|=|$))", "GEMINI_CLI_TRUST_WORKSPACE=true gemini --output-format stream-json",
     R"(\s(--approval-mode|--yolo|-y)\b)", " --approval-mode auto_edit"},
}};

int64_t sum_of(const Json& counts, std::initializer_list<std::string_view> names) {
  double sum = 0;
  for (const std::string_view name : names) sum += number_in(counts, name);
  return static_cast<int64_t>(sum);
}

const Json::Object& members_of(const Json& object) {
  static const Json::Object none;
  return object.is_object() ? object.as_object() : none;
}

std::vector<ReportedUsage> claude_reports(const Json& result) {
  std::vector<ReportedUsage> reports;
  // Unlike `usage`, this has the subagents' calls too.
  for (const auto& [model, counts] : members_of(member(result, "modelUsage"))) {
    reports.push_back({"claude",
                       model,
                       {1, sum_of(counts, {"inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"}),
                        sum_of(counts, {"outputTokens"}), number_in(counts, "costUSD")},
                       true});
  }
  if (!reports.empty()) return reports;
  const Json& counts = member(result, "usage");
  return {{"claude",
           "claude",
           {1, sum_of(counts, {"input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"}),
            sum_of(counts, {"output_tokens"}), number_in(result, "total_cost_usd")},
           true}};
}

/// Its total has the tokens spent on thought, which its count of the output leaves out.
ReportedUsage gemini_report(const std::string& model, const Json& counts) {
  const int64_t input = sum_of(counts, {"input_tokens"});
  return {"gemini",
          model,
          {1, input, std::max(sum_of(counts, {"output_tokens"}), sum_of(counts, {"total_tokens"}) - input)}};
}

std::vector<ReportedUsage> reports_in(const Json& event) {
  if (event.text("type") == "turn.completed") {
    const Json& counts = member(event, "usage");
    return {{"codex", "codex", {1, sum_of(counts, {"input_tokens"}), sum_of(counts, {"output_tokens"})}}};
  }
  if (event.text("type") != "result") return {};
  if (event.find("total_cost_usd") != nullptr) return claude_reports(event);
  const Json* stats = event.find("stats");
  std::vector<ReportedUsage> reports;
  if (stats == nullptr) return reports;
  for (const auto& [model, counts] : members_of(member(*stats, "models")))
    reports.push_back(gemini_report(model, counts));
  if (reports.empty()) reports.push_back(gemini_report("gemini", *stats));
  return reports;
}

}  // namespace

std::string shell_command_for(const std::string& agent) {
  const std::string name = agent.substr(0, agent.find(' '));
  const auto* const host = std::ranges::find(kHosts, name, &Host::name);
  if (host == kHosts.end() || RE2::PartialMatch(agent, host->unattended)) return agent;
  return host->command + std::string(RE2::PartialMatch(agent, host->permission) ? "" : host->usual_permission) +
         agent.substr(name.size());
}

bool reports_only_tokens(const std::string& agent) {
  const std::string name = agent.substr(0, agent.find(' '));
  return name == "codex" || name == "gemini";
}

void UsageReader::take(std::string_view bytes) {
  for (const char byte : bytes) {
    if (byte == '\n') end_line();
    if (byte != '\n' && line_.size() < kLineBytes) line_ += byte;
  }
}

void UsageReader::end_line() {
  const std::string line = std::exchange(line_, {});
  if (!line.starts_with('{') || line.find("tokens\"") == std::string::npos) return;
  try {
    const Json event = parse_json(line);
    std::ranges::copy(reports_in(event), std::back_inserter(reports_));
    if (event.text("subtype") == "error_max_budget_usd") failure_ = "it used up its share of the budget";
  } catch (const JsonError&) {  // NOLINT(bugprone-empty-catch): it is ordinary output.
  }
}

std::vector<ReportedUsage> UsageReader::finish() {
  end_line();
  return std::move(reports_);
}

}  // namespace kslate::keystone
