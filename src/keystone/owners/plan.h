// Graphs of steps, and how far a run of one has come.
#pragma once

#include "keystone/record.h"
#include "policy/node.h"

namespace kslate::keystone {

struct Step {
  std::string name;
  std::vector<std::string> needs;
  bool has_checkpoint = false;
  bool has_signoff = false;
  std::string description;
  /// In a plan run: `done`, `ready`, `held` or `waiting`.
  std::string state;
  /// In a plan run: `step NAME`, `checkpoint` or `signoff`.
  std::optional<std::vector<std::string>> waits_for;

  /// Throws, with what it waits for, unless it is ready or done.
  void require_released() const;

  static void members(auto& self, auto&& visit) {
    visit("name", self.name);
    visit("needs", always(self.needs));
    visit("checkpoint", always(self.has_checkpoint));
    visit("signoff", always(self.has_signoff));
    visit("description", always(self.description));
    visit("state", self.state);
    visit("waits_for", self.waits_for);
  }
};

struct Graph {
  /// For a plan that makes its own goal.
  std::string purpose;
  std::vector<Step> steps;

  static void members(auto& self, auto&& visit) {
    visit("purpose", self.purpose);
    visit("steps", self.steps);
  }
};

/// Throws ConfigError, also for a cycle.
Graph load_graph(const SourceFile& file);

struct PlanRun {
  /// `events` are the entries of that field.
  static PlanRun of(Record record, Graph graph, const Json::Array& events);

  /// Throws if there is none of that name.
  const Step& step(const std::string& name) const;

  std::string id;
  std::string goal;
  std::vector<Step> steps;
  Record record;
};

}  // namespace kslate::keystone
