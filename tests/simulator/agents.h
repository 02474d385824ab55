// Agents that act on what they remember, however old that is. They are slow, duplicated and killed.
#pragma once

#include "machine.h"

namespace kslate::simulator {

class Agents {
 public:
  Agents(Machine& machine, Referee& referee);

  /// Each ends after its current call.
  void stop() { has_stopped_ = true; }

 private:
  struct Agent {
    std::string identity;
    std::string instance;
    /// By record, the fields as it last read them.
    std::map<std::string, Json> read;
    std::optional<Seen> claim;
    /// The job on which it last made a grant.
    std::string granted;
    bool is_dead = false;
  };
  using AgentPtr = std::shared_ptr<Agent>;

  void hire();
  void disturb();
  /// Has the agent act again after a pause for thought.
  void think(const AgentPtr& agent);
  void act(const AgentPtr& agent);
  std::string recent_job() const;
  static Seen seen_by(const Agent& agent, const std::string& record, const std::string& field);
  std::vector<Step> new_job();
  std::vector<Step> edit(const Agent& agent);
  Step work(const Agent& agent);
  Step use_permit(const Agent& agent);
  void read(const AgentPtr& agent);
  void touch_note(const AgentPtr& agent);
  /// Sends the order until it has an answer. With no agent, it is a copy that the network made.
  void send(const AgentPtr& agent, size_t number);
  void learn(Agent& agent, const Step& step, const Reply& reply);

  Machine& machine_;
  Referee& referee_;
  std::vector<AgentPtr> agents_;
  int64_t jobs_ = 0;
  int64_t values_ = 0;
  int64_t instances_ = 0;
  bool has_stopped_ = false;
};

}  // namespace kslate::simulator
