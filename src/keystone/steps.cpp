#include "keystone/steps.h"

#include <fmt/format.h>

#include <set>

#include "policy/values.h"

namespace kslate::keystone {
namespace {

constexpr size_t kMostSteps = 1000;

Json read_step(const Node& node, const Node& all) {
  node.allow_only({"needs", "checkpoint", "signoff", "description"});
  Json::Array needs;
  for (const Node& need : policy::items_of(node, "needs")) {
    if (std::ranges::count(all.entries(), need.text(), &Node::key) == 0)
      need.fail("there is no step " + in_quotes(need.text()));
    needs.emplace_back(need.text());
  }
  const auto flag = [&](std::string_view key) { return node.find(key) != nullptr && node.at(key).flag(); };
  return Json::object({{"name", policy::checked_name(node, node.key, "step")},
                       {"needs", std::move(needs)},
                       {"checkpoint", flag("checkpoint")},
                       {"signoff", flag("signoff")},
                       {"description", policy::read_description(node)}});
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

Json load_graph(const SourceFile& file) {
  const std::vector<Node> documents = parse_yaml(file);
  if (documents.size() != 1)
    throw ConfigError(file.name + ":1: a plan is one YAML document, with its steps under 'steps'");
  documents.front().allow_only({"steps"});
  const Node& all = documents.front().at("steps");
  if (all.entries().empty() || all.entries().size() > kMostSteps)
    all.fail(fmt::format("a plan has from 1 to {} steps", kMostSteps));
  Json::Array steps;
  for (const Node& node : all.entries()) steps.push_back(read_step(node, all));
  std::vector<std::string> path;
  std::set<std::string> cleared;
  for (const Node& node : all.entries()) refuse_cycle(all, node.key, path, cleared);
  return Json::object({{"steps", std::move(steps)}});
}

Json::Array progress_of(Session& session, const Record& plan_run) {
  std::set<std::pair<std::string, std::string>> happened;
  for (const Json& event : session.entry_values(plan_run, "events"))
    happened.emplace(event.text("step"), event.text("event"));
  Json::Array steps = session.get("plans", plan_run.text("start", "plan")).value("graph").at("steps").as_array();
  for (Json& step : steps) {
    const std::string name(step.text("name"));
    Json::Array waits_for;
    for (const Json& need : step.at("needs").as_array()) {
      if (!happened.contains({need.as_string(), "done"})) waits_for.emplace_back("step " + need.as_string());
    }
    const bool is_next = waits_for.empty();
    for (const char* gate : {"checkpoint", "signoff"}) {
      if (step.at(gate).as_bool() && !happened.contains({name, gate})) waits_for.emplace_back(gate);
    }
    const char* state = is_next ? "held" : "waiting";
    if (waits_for.empty()) state = "ready";
    step.add("state", happened.contains({name, "done"}) ? "done" : state);
    step.add("waits_for", std::move(waits_for));
  }
  return steps;
}

Json step_of(Session& session, const Record& plan_run, const std::string& name) {
  for (const Json& step : progress_of(session, plan_run)) {
    if (step.text("name") == name) return step;
  }
  throw std::runtime_error(fmt::format("the plan run {} has no step {}", plan_run.id(), in_quotes(name)));
}

void require_released(const Json& step) {
  if (step.at("waits_for").as_array().empty()) return;
  throw std::runtime_error(
      fmt::format("the step {} waits for: {}", step.text("name"), spelled(step.at("waits_for").as_array())));
}

}  // namespace kslate::keystone
