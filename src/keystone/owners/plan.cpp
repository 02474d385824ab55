#include "keystone/owners/plan.h"

#include <fmt/format.h>

#include <set>

#include "policy/values.h"

namespace kslate::keystone {
namespace {

constexpr size_t kMostSteps = 1000;

Step read_step(const Node& node, const Node& all) {
  node.allow_only({"needs", "checkpoint", "signoff", "description"});
  std::vector<std::string> needs;
  for (const Node& need : policy::items_of(node, "needs")) {
    if (std::ranges::count(all.entries(), need.text(), &Node::key) == 0)
      need.fail("there is no step " + in_quotes(need.text()));
    needs.emplace_back(need.text());
  }
  const auto flag = [&](std::string_view key) { return node.find(key) != nullptr && node.at(key).flag(); };
  return {policy::checked_name(node, node.key, "step"), std::move(needs), flag("checkpoint"), flag("signoff"),
          policy::read_description(node)};
}

/// `path` leads to the step, and `cleared` has the steps from which no cycle can be reached.
void refuse_cycle(const Node& all, const std::string& name, std::vector<std::string>& path,
                  std::set<std::string>& cleared) {
  if (cleared.contains(name)) return;
  const Node& step = *std::ranges::find(all.entries(), name, &Node::key);
  if (const auto start = std::ranges::find(path, name); start != path.end()) {
    step.fail(fmt::format("the steps form a cycle: {} needs {}", fmt::join(start, path.end(), " needs "), name));
  }
  path.push_back(name);
  for (const Node& need : policy::items_of(step, "needs")) refuse_cycle(all, need.text(), path, cleared);
  path.pop_back();
  cleared.insert(name);
}

}  // namespace

Graph load_graph(const SourceFile& file) {
  const std::vector<Node> documents = parse_yaml(file);
  if (documents.size() != 1)
    throw ConfigError(file.name + ":1: a plan is one YAML document, with its steps under 'steps'");
  documents.front().allow_only({"goal", "steps"});
  const Node& all = documents.front().at("steps");
  if (all.entries().empty() || all.entries().size() > kMostSteps)
    all.fail(fmt::format("a plan has from 1 to {} steps", kMostSteps));
  Graph graph;
  if (const Node* goal = documents.front().find("goal")) graph.purpose = goal->text();
  for (const Node& node : all.entries()) graph.steps.push_back(read_step(node, all));
  std::vector<std::string> path;
  std::set<std::string> cleared;
  for (const Node& node : all.entries()) refuse_cycle(all, node.key, path, cleared);
  return graph;
}

void Step::require_released() const {
  if (waits_for && !waits_for->empty())
    throw std::runtime_error(fmt::format("the step {} waits for: {}", name, fmt::join(*waits_for, ", ")));
}

PlanRun PlanRun::of(Record record, Graph graph, const Json::Array& events) {
  std::set<std::pair<std::string, std::string>> happened;
  for (const Json& event : events) happened.emplace(event.text("step"), event.text("event"));
  for (Step& step : graph.steps) {
    std::vector<std::string>& waits_for = step.waits_for.emplace();
    for (const std::string& need : step.needs) {
      if (!happened.contains({need, "done"})) waits_for.push_back("step " + need);
    }
    step.state = waits_for.empty() ? "held" : "waiting";
    if (step.has_checkpoint && !happened.contains({step.name, "checkpoint"})) waits_for.emplace_back("checkpoint");
    if (step.has_signoff && !happened.contains({step.name, "signoff"})) waits_for.emplace_back("signoff");
    if (waits_for.empty()) step.state = "ready";
    if (happened.contains({step.name, "done"})) step.state = "done";
  }
  return {record.id(), record.text("start", "goal"), std::move(graph.steps), std::move(record)};
}

const Step& PlanRun::step(const std::string& name) const {
  const auto found = std::ranges::find(steps, name, &Step::name);
  if (found == steps.end())
    throw std::runtime_error(fmt::format("the plan run {} has no step {}", id, in_quotes(name)));
  return *found;
}

}  // namespace kslate::keystone
