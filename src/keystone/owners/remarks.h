// The records of the owners that decide nothing: mem, conversation, signal and scout.
#pragma once

#include <set>

#include "keystone/record.h"

namespace kslate::keystone {

struct Note {
  /// `decision`, `todo` or `evidence`.
  std::string kind;
  std::string text;
  std::string replaces;

  static void members(auto& self, auto&& visit) {
    visit("kind", self.kind);
    visit("text", self.text);
    visit("replaces", self.replaces);
  }
};

/// By id, the later note that replaces it.
std::map<std::string, std::string> successors_among(const std::vector<Record>& notes);

struct Turn {
  std::string role;
  std::string content;

  static void members(auto& self, auto&& visit) {
    visit("role", self.role);
    visit("content", self.content);
  }
};

struct Signal {
  std::string run;
  /// `hindered` or `helped`.
  std::string kind;
  std::string topic;
  std::string text;

  static void members(auto& self, auto&& visit) {
    visit("run", self.run);
    visit("kind", self.kind);
    visit("topic", self.topic);
    visit("text", self.text);
  }
};

struct Topic {
  int64_t count = 0;
  std::string kind;
  std::string topic;
  std::vector<std::string> runs;

  static void members(auto& self, auto&& visit) {
    visit("count", self.count);
    visit("kind", self.kind);
    visit("topic", self.topic);
    visit("runs", self.runs);
  }
};

/// The topics that at least `fewest` runs raised, the commonest first.
std::vector<Topic> recurring_topics(const std::vector<Signal>& signals, int64_t fewest);

struct Question {
  static Question of(Record record);

  /// `queued`, `claimed`, `abandoned` or `closed`.
  std::string state;
  /// Who has claimed it, even if that claim has lapsed.
  std::string researcher;
  Record record;
};

}  // namespace kslate::keystone
