// Files as premises: what each agent has seen of them, and who has changed them since.
#pragma once

#include "agents/guard/memory.h"
#include "agents/guard/watcher.h"

namespace kslate::agents {

/// Every path is absolute and canonical.
class Files {
 public:
  /// A change is put down to one of `agents` by the calls that they have running.
  Files(Memory& memory, Agents& agents) : memory_(memory), agents_(agents) {}

  /// Looks at every watched file, since any may have changed while no guard ran.
  void resume();
  /// Looks at the files that the kernel has reported.
  void catch_up();
  /// Looks at a file now, and notes any change for its readers.
  KnownFile look_at(const std::string& path);
  /// Looks at all that the agent watches, in case the file system reports no changes.
  void look_again(const Agent& agent);

  void before_read(const Agent& agent, const std::string& path);
  /// After a partial read, the agent is still told what has changed.
  void after_read(const Agent& agent, const std::string& path, Timestamp started, bool is_whole);
  /// The agent's call changed the file, which had the digest `before`.
  void after_write(const Agent& agent, const std::string& path, const std::string& before);

  /// What an edit by the agent would rest on, if the file has changed since. An edit that `overwrites` a file that the
  /// agent never read rests on its absence, if another agent has written it during this one's session.
  std::optional<Reading> stale_premise(const Agent& agent, const std::string& path, bool overwrites);
  /// The changes that the agent has yet to be told of.
  std::vector<Reading> changes_for(const Agent& agent);
  /// Notes that the agent has been shown the file's present state as a diff.
  void mark_told(Reading reading);
  /// The difference between two states of a file, as a quotation of at most about `most_bytes`.
  std::string diff(const std::string& from, const std::string& to, size_t most_bytes);

  /// Makes what a subagent read a premise of its parent's work too.
  void pass_on(const Agent& child, const Agent& parent);

 private:
  std::string digest_on_disk(const std::string& path);
  void note_change(const std::string& path, const std::string& before, KnownFile& file, bool is_fresh);

  Memory& memory_;
  Agents& agents_;
  Watcher watcher_;
};

}  // namespace kslate::agents
