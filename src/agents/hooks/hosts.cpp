#include "agents/hooks/hosts.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "agents/hooks/shell.h"
#include "agents/tasks/toolset.h"
#include "base/text.h"

namespace kslate::agents {
namespace {

namespace fs = std::filesystem;

/// Gemini CLI notes in its transcript which messages a summary has replaced.
constexpr std::string_view kGeminiCompaction = "\n{\"$patch\":{\"removeIds\"";

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

std::string first_string(const JsonSpan& object, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (std::string text = object.string_at(name); !text.empty()) return text;
  }
  return "";
}

bool has(const JsonSpan* object, std::string_view name) {
  const JsonSpan* member = object != nullptr ? object->find(name) : nullptr;
  return member != nullptr && member->text != "null";
}

FileUse use_by_patch(const std::string& patch, const fs::path& folder) {
  FileUse use;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(patch, '\n'))) {
    const size_t colon = line.find(": ");
    const std::string header(absl::StripAsciiWhitespace(line.substr(0, colon)));
    const bool overwrites = is_one_of(header, {"*** Add File", "*** Delete File", "*** Move to"});
    if (colon == std::string::npos || (!overwrites && header != "*** Update File")) continue;
    use.writes.push_back(folder / std::string(absl::StripAsciiWhitespace(line.substr(colon + 2))));
    use.overwrites |= overwrites;
  }
  return use;
}

/// The hosts' tools have different names, or else the same meaning, so one list serves them all.
FileUse use_by_tool(const std::string& tool, const JsonSpan& arguments, const fs::path& folder) {
  if (tool == "apply_patch") return use_by_patch(arguments.string_at("command"), folder);
  if (is_one_of(tool, {"Bash", "Shell", "run_shell_command"})) {
    return use_by_command(arguments.string_at("command"),
                          folder / first_string(arguments, {"dir_path", "working_directory"}));
  }
  FileUse use{.overwrites = is_one_of(tool, {"Write", "write_file", "Delete"})};
  if (const JsonSpan* patterns = arguments.find("include"); tool == "read_many_files" && patterns != nullptr) {
    for (const JsonSpan& pattern : patterns->items) use.whole_reads.push_back(folder / pattern.value().as_string());
  }
  const bool writes = use.overwrites || is_one_of(tool, {"Edit", "MultiEdit", "NotebookEdit", "replace"});
  if (!writes && !is_one_of(tool, {"Read", "read_file", "Grep"})) return use;
  const std::string path = first_string(arguments, {"file_path", "notebook_path", "path"});
  const bool is_partial = tool == "Grep" || has(&arguments, "offset") || has(&arguments, "limit") ||
                          has(&arguments, "start_line") || has(&arguments, "end_line");
  std::vector<std::string>& reads = is_partial ? use.partial_reads : use.whole_reads;
  if (!path.empty()) (writes ? use.writes : reads).push_back(folder / path);
  return use;
}

void add_tool_call(const Host& host, const JsonSpan& input, HookEvent& event) {
  const std::string tool = input.string_at("tool_name");
  const JsonSpan* arguments = input.find("tool_input");
  if (arguments == nullptr) return;
  event.is_task_tool = tool.starts_with(host.tool_prefix) && is_task_tool(tool.substr(host.tool_prefix.size()));
  event.use = use_by_tool(tool, *arguments, event.speaker.folder);
  event.call = input.string_at("tool_use_id");
  if (event.call.empty()) event.call = tool + std::to_string(std::hash<std::string>()(compact(to_json(event.use))));
  event.failed = input.string_at("hook_event_name").ends_with("Failure");
  if (host.dialect != Host::kGemini) return;
  event.failed = has(input.find("tool_response"), "error");
  // Gemini CLI drops the context of a call that failed or that ends a subagent.
  if (event.failed || tool == "complete_task") event.takes_context = false;
}

Json cursor_output(const Verdict& verdict, const std::string& warning, const Json& arguments) {
  Json output = Json::object();
  if (!verdict.refusal.empty()) output.add("permission", "deny").add("agent_message", verdict.refusal);
  if (!arguments.is_null()) output.add("permission", "allow").add("updated_input", arguments);
  if (!verdict.context.empty()) output.add("additional_context", verdict.context);
  if (!warning.empty()) output.add("user_message", warning);
  return output;
}

}  // namespace

const std::vector<Host>& hosts() {
  using namespace event;
  static const std::vector<Host> all{
      {"claude",
       "Claude Code",
       Host::kClaude,
       ".claude/settings.json",
       ".mcp.json",
       "CLAUDE_PROJECT_DIR",
       "mcp__kslate__",
       {{"SessionStart", kStart, true},
        {"UserPromptSubmit", kPrompt, true},
        {"PreToolUse", kBefore},
        {"PostToolUse", kAfter, true},
        {"PostToolUseFailure", kAfter, true},
        {"SubagentStart", kStart, true},
        {"SubagentStop", kEnd},
        {"Stop", kTurnEnd},
        {"SessionEnd", kEnd}}},
      // Codex has no event after a call that failed, so its agents are told before each call too.
      {"codex",
       "Codex",
       Host::kClaude,
       ".codex/hooks.json",
       ".codex/config.toml",
       "",
       "mcp__kslate__",
       {{"SessionStart", kStart, true},
        {"UserPromptSubmit", kPrompt, true},
        {"PreToolUse", kBefore, true},
        {"PostToolUse", kAfter, true},
        {"SubagentStart", kStart, true},
        {"SubagentStop", kEnd},
        {"Stop", kTurnEnd},
        {"SessionEnd", kEnd}}},
      {"gemini",
       "Gemini CLI",
       Host::kGemini,
       ".gemini/settings.json",
       ".gemini/settings.json",
       "GEMINI_PROJECT_DIR",
       "mcp_kslate_",
       {{"SessionStart", kStart, true},
        {"BeforeAgent", kPrompt, true},
        {"BeforeTool", kBefore},
        {"AfterTool", kAfter, true},
        {"AfterAgent", kTurnEnd},
        {"SessionEnd", kEnd}}},
      {"cursor",
       "Cursor",
       Host::kCursor,
       ".cursor/hooks.json",
       ".cursor/mcp.json",
       "CURSOR_PROJECT_DIR",
       "MCP:",
       {{"sessionStart", kStart, true},
        {"preToolUse", kBefore},
        {"postToolUse", kAfter, true},
        {"stop", kTurnEnd},
        {"sessionEnd", kEnd}}},
  };
  return all;
}

std::vector<std::string> host_names() {
  std::vector<std::string> names;
  for (const Host& host : hosts()) names.emplace_back(host.name);
  return names;
}

const Host& host_named(std::string_view name) {
  const auto found = std::ranges::find(hosts(), name, &Host::name);
  if (found == hosts().end()) throw std::runtime_error("there is no host " + in_quotes(name));
  return *found;
}

std::optional<HookEvent> event_in(const Host& host, const JsonSpan& input) {
  const std::string name = input.string_at("hook_event_name");
  const auto known = std::ranges::find(host.events, name, &HostEvent::name);
  if (known == host.events.end()) return std::nullopt;
  const std::string folder = input.string_at("cwd");
  HookEvent event{.kind = std::string(known->kind),
                  .speaker = {std::string(host.name), first_string(input, {"conversation_id", "session_id"}),
                              input.string_at("agent_id"), fs::absolute(folder.empty() ? "." : folder)},
                  .takes_context = known->takes_context};
  if (event.speaker.session.empty()) throw std::runtime_error("the hook's input names no session");
  if (name.starts_with("Subagent") && event.speaker.subagent.empty()) return std::nullopt;
  if (event.kind == event::kBefore || event.kind == event::kAfter) add_tool_call(host, input, event);
  // At the start of a resumed session, Gemini CLI names a transcript that it then drops.
  if (host.dialect == Host::kGemini && event.kind != event::kStart) {
    event.transcript = input.string_at("transcript_path");
    event.compaction_mark = kGeminiCompaction;
  }
  return event;
}

Json hook_output(const Host& host, const JsonSpan& input, const Verdict& verdict) {
  const std::string warning = verdict.outage.empty()
                                  ? ""
                                  : fmt::format(
                                        "kslate: the guard is off, so agents can overwrite each other: {}. See "
                                        "`kslate doctor`.",
                                        printable(verdict.outage));
  const Json arguments = verdict.agent.empty() || !input.find("tool_input")->is_object()
                             ? Json()
                             : input.find("tool_input")->value().set(kAgentArgument, verdict.agent);
  if (host.dialect == Host::kCursor) return cursor_output(verdict, warning, arguments);
  Json output = Json::object();
  Json specific = Json::object();
  if (!warning.empty()) output.add("systemMessage", warning);
  if (!verdict.context.empty()) specific.add("additionalContext", verdict.context);
  if (host.dialect == Host::kGemini) {
    if (!verdict.refusal.empty()) output.add("decision", "deny").add("reason", verdict.refusal);
    if (!arguments.is_null()) specific.add("tool_input", arguments);
  } else if (!verdict.refusal.empty()) {
    specific.add("permissionDecision", "deny").add("permissionDecisionReason", verdict.refusal);
  } else if (!arguments.is_null()) {
    // This skips the user's own prompt, so it is only ever sent for the task tools.
    specific.add("permissionDecision", "allow").add("updatedInput", arguments);
  }
  if (specific.as_object().empty()) return output;
  return output.add("hookSpecificOutput", specific.add("hookEventName", input.string_at("hook_event_name")));
}

}  // namespace kslate::agents
