// What hooks and MCP servers ask the guard, and what it answers, in no host's dialect.
#pragma once

#include "json/codec.h"

namespace kslate::agents {

namespace event {
inline constexpr std::string_view kStart = "start";
inline constexpr std::string_view kPrompt = "prompt";
inline constexpr std::string_view kBefore = "before";
inline constexpr std::string_view kAfter = "after";
inline constexpr std::string_view kTurnEnd = "turn_end";
inline constexpr std::string_view kEnd = "end";
}  // namespace event

/// Which agent asks.
struct Speaker {
  std::string host;
  std::string session;
  /// Empty for the session's main agent.
  std::string subagent;
  std::string folder;

  static void members(auto& self, auto&& visit) {
    visit("host", self.host);
    visit("session", self.session);
    visit("subagent", self.subagent);
    visit("folder", self.folder);
  }
};

/// The host of a speaker that has no hooks.
inline constexpr std::string_view kUnknownHost = "agent";

/// The agent's name, as in `claude-3fa91c` or, for a subagent, `claude-3fa91c.07be`.
std::string name_for(const Speaker& speaker);

/// What a tool call does to files. The paths are absolute.
struct FileUse {
  /// The model is shown all of these.
  std::vector<std::string> whole_reads;
  std::vector<std::string> partial_reads;
  std::vector<std::string> writes;
  /// It is a shell command, which is never refused.
  bool is_command = false;
  /// It may change files besides `writes`.
  bool may_write_more = false;
  /// It writes without regard to what the files hold.
  bool overwrites = false;

  static void members(auto& self, auto&& visit) {
    visit("whole_reads", self.whole_reads);
    visit("partial_reads", self.partial_reads);
    visit("writes", self.writes);
    visit("is_command", self.is_command);
    visit("may_write_more", self.may_write_more);
    visit("overwrites", self.overwrites);
  }
};

struct HookEvent {
  std::string kind;
  Speaker speaker;
  /// The same before and after one tool call.
  std::string call;
  FileUse use;
  bool failed = false;
  /// The tool is one of the task tools.
  bool is_task_tool = false;
  /// The host passes this hook's context on to the model.
  bool takes_context = false;
  /// For a host that has no event for compaction: its transcript, and the text that marks a compaction there.
  std::string transcript;
  std::string compaction_mark;

  static void members(auto& self, auto&& visit) {
    visit("kind", self.kind);
    visit("speaker", self.speaker);
    visit("call", self.call);
    visit("use", self.use);
    visit("failed", self.failed);
    visit("is_task_tool", self.is_task_tool);
    visit("takes_context", self.takes_context);
    visit("transcript", self.transcript);
    visit("compaction_mark", self.compaction_mark);
  }
};

/// The answer to a HookEvent. Each part may be empty.
struct Verdict {
  /// Why the call may not run.
  std::string refusal;
  /// For the model.
  std::string context;
  /// Why the guard is off, for the user.
  std::string outage;
  /// The name that a call of a task tool must carry.
  std::string agent;

  static void members(auto& self, auto&& visit) {
    visit("refusal", self.refusal);
    visit("context", self.context);
    visit("outage", self.outage);
    visit("agent", self.agent);
  }
};

/// The argument in which a hook passes the caller's name to a task tool.
inline constexpr std::string_view kAgentArgument = "agent";

struct ToolRequest {
  std::string tool;
  Json arguments;
  /// The caller, if no hook has named it.
  Speaker speaker;

  static void members(auto& self, auto&& visit) {
    visit("tool", self.tool);
    visit("arguments", self.arguments);
    visit("speaker", self.speaker);
  }
};

struct ToolAnswer {
  std::string text;
  bool is_error = false;

  static void members(auto& self, auto&& visit) {
    visit("text", self.text);
    visit("is_error", self.is_error);
  }
};

}  // namespace kslate::agents
