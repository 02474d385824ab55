#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "json/json.h"

// A compiled schema is a graph of nodes, each a list of checks. See schema_keywords.h for how they are made.
namespace kslate::schema {

class Run;

/// One check of a value. If the value fails, it calls `Run::fail` and returns false.
using Check = std::function<bool(Run&, const Json&)>;

struct Node {
  std::vector<Check> checks;
  /// The nodes that this node applies to the same value, and not to a part of it.
  std::vector<const Node*> in_place;
  /// Whether a `$ref` names this node. Only then can two paths lead to it.
  bool is_referenced = false;
};

/// The run has used up its steps.
struct TooCostly : std::exception {};

/// One check of one value. It judges each part of the value by each referenced node only once, so no schema can make
/// the work grow exponentially.
class Run {
 public:
  explicit Run(const Json& value);

  bool passes(const Node& node, const Json& value);
  /// Like `passes`, for a member or an item. Its name or index is added to the path of any fault.
  bool passes_at(const Node& node, const Json& part, std::string_view name);
  bool passes_at(const Node& node, const Json& part, size_t index);
  /// Like `passes`, for text that is not a JSON value itself, such as a member's name.
  bool text_passes(const Node& node, const std::string& text) { return passes(node, texts_.emplace_back(text)); }

  /// Notes why the value in hand fails, and returns false. The text must outlive the run.
  bool fail(std::string_view why);
  /// Uses up steps. Throws TooCostly if too few are left.
  void spend(size_t steps);
  size_t steps_left() const { return steps_left_; }
  void spend_on_text(size_t bytes) { spend(1 + bytes / kBytesPerStep); }

  /// The last fault, with its place.
  std::string fault() const;

 private:
  static constexpr size_t kBytesPerStep = 16;

  size_t steps_left_;
  std::map<std::pair<const Node*, const Json*>, bool> verdicts_;
  std::deque<Json> texts_;
  std::string_view why_;
  /// The path to the last fault, innermost part first.
  std::vector<std::string> place_;
};

}  // namespace kslate::schema
