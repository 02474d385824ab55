#pragma once

#include "agents/hooks/event.h"

namespace kslate::agents {

/// A tool call that has begun, and has not been heard to end.
struct RunningCall {
  std::string id;
  Timestamp started;
  bool is_command = false;
  /// The work tree in which it may change files that it does not name; empty if there is none.
  std::string tree;
  /// The files that it names for writing, each with its digest at the call's start.
  std::map<std::string, std::string> writes;
  /// Other files that changed while only this command ran.
  std::vector<std::string> touched;

  static void members(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("started", self.started);
    visit("is_command", self.is_command);
    visit("tree", self.tree);
    visit("writes", self.writes);
    visit("touched", self.touched);
  }
};

/// The task that an agent holds, with the versions that it has been shown.
struct HeldTask {
  std::string id;
  int64_t claim = 0;
  int64_t record_version = 0;
  int64_t title = 0;
  int64_t details = 0;

  static void members(auto& self, auto&& visit) {
    visit("id", self.id);
    visit("claim", self.claim);
    visit("record_version", self.record_version);
    visit("title", self.title);
    visit("details", self.details);
  }
};

/// What the guard remembers of one session or subagent.
struct Agent {
  std::string name;
  /// Empty for a session's main agent.
  std::string parent;
  std::string tree;
  /// The host's process, as `host_process_of` gives it; empty if it is unknown.
  std::string process;
  Timestamp active_at;
  Timestamp started_at;
  /// When its leases were last renewed; nothing unless the gateway has it as present.
  std::optional<Timestamp> renewed_at;
  bool is_in_turn = false;
  /// It has left, or its host has died, and the gateway has yet to hear of it. This is the reason.
  std::string leaving;
  bool has_left = false;
  std::optional<HeldTask> task;
  bool has_reserved = false;
  std::vector<RunningCall> calls;

  bool needs_briefing = true;
  /// What it has yet to be told, besides changes to files.
  std::vector<std::string> news;
  /// The version of the last message taken from its inbox.
  int64_t inbox = 0;
  /// The version of its own record when the inbox was last emptied.
  int64_t record_version = 0;
  /// What has changed under its task, and the code in the last notice of that. Only a model that saw the notice has it.
  std::vector<std::string> unconfirmed;
  std::string code;
  /// Its user has been told in this turn that the guard is off.
  bool is_warned = false;
  bool is_stopped = false;
  std::string transcript;
  int64_t transcript_bytes = 0;

  static void members(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("parent", self.parent);
    visit("tree", self.tree);
    visit("process", self.process);
    visit("active_at", self.active_at);
    visit("started_at", self.started_at);
    visit("renewed_at", self.renewed_at);
    visit("is_in_turn", self.is_in_turn);
    visit("leaving", self.leaving);
    visit("has_left", self.has_left);
    visit("task", self.task);
    visit("has_reserved", self.has_reserved);
    visit("calls", self.calls);
    visit("needs_briefing", always(self.needs_briefing));
    visit("news", self.news);
    visit("inbox", self.inbox);
    visit("record_version", self.record_version);
    visit("unconfirmed", self.unconfirmed);
    visit("code", self.code);
    visit("is_warned", self.is_warned);
    visit("is_stopped", self.is_stopped);
    visit("transcript", self.transcript);
    visit("transcript_bytes", self.transcript_bytes);
  }
};

/// By name.
using Agents = std::map<std::string, Agent>;

}  // namespace kslate::agents
