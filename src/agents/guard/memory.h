// What the guard keeps on this machine, and out of the history: its agents, what each has read, and those texts.
#pragma once

#include <filesystem>

#include "agents/guard/agent.h"
#include "store/sqlite/database.h"

namespace kslate::agents {

inline constexpr const char* kMemoryFile = "guard.db";

/// A file as it was last looked at.
struct KnownFile {
  /// Empty if the file is absent.
  std::string digest;
  /// The agent that made the last change; empty if that is unknown.
  std::string author;
  Timestamp changed_at;
};

/// What one agent knows of one file.
struct Reading {
  std::string agent;
  std::string path;
  /// The digest of what it read or wrote. Its edits rest on this.
  std::string seen;
  /// The digest that it was last shown, whole or as a diff.
  std::string told;
  /// The file belongs to its present task or turn, so it is told of changes.
  bool is_watched = true;
  /// How the file came to change, as in `by NAME`, if the agent has yet to be told.
  std::string cause;
};

class Memory {
 public:
  explicit Memory(const std::filesystem::path& file);

  void begin() { database_.script("BEGIN"); }
  void commit() { database_.script("COMMIT"); }
  void roll_back() { database_.roll_back(); }
  /// Forgets the agents that have not been active since then, and all that only they needed.
  void forget_before(Timestamp time);

  Agents agents();
  void save(const Agent& agent);

  std::optional<KnownFile> file(const std::string& path);
  void save(const std::string& path, const KnownFile& file);
  std::vector<std::string> watched_paths();

  std::optional<std::string> text(const std::string& digest);
  void save_text(const std::string& digest, const std::string& text);

  std::optional<Reading> reading(const std::string& agent, const std::string& path);
  std::vector<Reading> readings_of_file(const std::string& path);
  std::vector<Reading> watched_by(const std::string& agent);
  /// Those of `watched_by` that have a cause.
  std::vector<Reading> news_for(const std::string& agent);
  void save(const Reading& reading);
  void unwatch(const std::string& agent);

 private:
  sqlite::Database database_;
};

}  // namespace kslate::agents
