// `keystone show` and `keystone logs`.

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "keystone/commands/commands.h"

namespace kslate::keystone {
namespace {

constexpr size_t kFailedLines = 20;

/// The bar keeps an agent's lines from passing for Keystone's.
void add_quoted(Texts& lines, std::string text, size_t most_lines = SIZE_MAX) {
  absl::StrReplaceAll({{"\t", "    "}, {"\r\n", "\n"}}, &text);
  if (text.ends_with('\n')) text.pop_back();
  const Texts all = text.empty() ? Texts() : absl::StrSplit(text, '\n');
  for (size_t index = all.size() - std::min(all.size(), most_lines); index < all.size(); ++index)
    lines.push_back("  | " + all[index]);
}

void add_section(Texts& lines, const std::string& title, const Texts& items) {
  if (!items.empty()) lines.insert(lines.end(), {"", title + ':'});
  lines.insert(lines.end(), items.begin(), items.end());
}

Texts indented(Texts lines) {
  for (std::string& line : lines) line.insert(0, "  ");
  return lines;
}

std::string line_of(const ChangedFile& file) {
  const std::string size = file.kind == "binary" ? "" : fmt::format(" +{} -{}", file.added, file.removed);
  return fmt::format("  {:<8}{}{}{}", file.status, file.path, file.kind.empty() ? "" : " (" + file.kind + ')', size);
}

Outcome list_open(const Workspace& workspace) {
  Json::Array rows;
  for (const Look& look : look_at_open_changes(workspace))
    rows.push_back(Json::object(
        {{"id", look.change.directive.id}, {"state", name_of(look.state.stage)}, {"what", look.state.text()}}));
  return {Json::object({{"changes", rows}}),
          rows.empty() ? Texts{"No change is open."} : table(rows, {"id", "state", "what"})};
}

Outcome show(const Input& input) {
  const Workspace workspace = Workspace::open();
  if (!input.has("ID")) return list_open(workspace);
  const Overview shown = overview_of(workspace, look_at(workspace, "vantage", input.text("ID")));
  return {to_json(shown), lines_of(shown)};
}

Outcome logs(const Input& input) {
  const Workspace workspace = Workspace::open();
  const Change change = read_change(workspace, "vantage", input.text("ID"));
  // By the time at which each began.
  std::multimap<std::string, std::pair<std::string, Output>> parts;
  for (const Run& run : change.runs) {
    const bool is_unrecorded = run.record.text("state") == "running";
    std::string state = run.state == "finished" ? run.result.ending() : run.state;
    parts.emplace(run.record.time_of("start"),
                  std::pair(fmt::format("the run {}: {}", run.id, run.is_redacted ? "redacted" : state),
                            is_unrecorded ? output_so_far(workspace, run.record.name()) : Output(run.result)));
  }
  for (const Review& review : change.reviews) {
    const std::string at = review.record.time_of("subject");
    if (!review.verdict)
      parts.emplace(at, std::pair(fmt::format("the review {}: unfinished", review.id),
                                  output_so_far(workspace, review.record.name())));
    for (const Check& check : review.verdict.value_or(Verdict()).checks)
      parts.emplace(at, std::pair(fmt::format("the check `{}` of {}: {}", check.command, review.id, check.ending()),
                                  Output(check)));
  }
  Json::Array listed;
  Texts lines;
  for (const auto& [at, part] : parts) {
    const auto& [title, output] = part;
    listed.push_back(to_json(output).add("of", title).add("at", at));
    lines.push_back(title + (output.is_truncated ? " (only the end is kept)" : ""));
    add_quoted(lines, output.output);
  }
  return {Json::object({{"logs", listed}}), lines.empty() ? Texts{"No agent has run."} : lines};
}

}  // namespace

Texts lines_of(const Overview& overview) {
  Texts lines{fmt::format("{}: {}, from {} into {}", overview.id, overview.state, overview.where.branch,
                          overview.where.target)};
  add_quoted(lines, overview.instructions);
  lines.emplace_back();
  std::vector<Milestone> stages = overview.stages;
  std::erase_if(stages, [](const Milestone& stage) { return stage.owner == "planner" && stage.record.empty(); });
  std::ranges::move(table(to_json(stages).as_array(), {"owner", "state", "what"}), std::back_inserter(lines));
  if (overview.context) {
    const Json& items = member(*overview.context, "items");
    Texts sources{"  " + std::string(overview.context->text("digest"))};
    for (const Json& item : items.is_array() ? items.as_array() : Json::Array())
      sources.push_back(
          fmt::format("  {}: {}", item.text(item.find("file") != nullptr ? "file" : "record"), item.text("reason")));
    add_section(lines, "Context", sources);
  }
  Texts diff;
  add_quoted(diff, overview.patch.text);
  add_section(lines, overview.patch.is_cut ? "Diff, with long files cut short" : "Diff", diff);
  Texts files(overview.files.size());
  std::ranges::transform(overview.files, files.begin(), line_of);
  add_section(lines, "Files", files);
  Texts checks;
  for (const Check& check : overview.checks) {
    checks.push_back(check.succeeded() ? "  passed  " + check.command
                                       : fmt::format("  FAILED  {} ({})", check.command, check.ending()));
    if (!check.succeeded()) add_quoted(checks, check.output, kFailedLines);
  }
  add_section(lines, "Checks", checks);
  Texts findings;
  for (const Finding& finding : overview.findings) {
    std::string state = finding.resolution.empty() ? "" : ", resolved: " + finding.resolution;
    if (finding.blocks())
      state = fmt::format(", blocking until: keystone assurance resolve {} {} 'why'",
                          terminal::shell_word(finding.review), finding.number);
    findings.push_back(fmt::format("  {} of {}{}", finding.number, finding.review, state));
    add_quoted(findings, finding.text);
  }
  add_section(lines, "Findings", findings);
  add_section(lines, "Take note", indented(overview.warnings));
  add_section(lines, "It may not land", indented(overview.obstacles));
  return lines;
}

void add_show(Commands& commands) {
  commands.push_back({"",
                      "show",
                      "List the open changes, or show one with its diff, checks and findings",
                      {{"ID", "The change; --json adds its basis", Argument::kOptional}},
                      show});
  commands.push_back({"", "logs", "Show what a change's agents and checks have printed", {kChange}, logs});
}

}  // namespace kslate::keystone
