#pragma once

#include "json/schema_run.h"

namespace kslate::schema {

/// Turns a schema document into nodes, which live as long as it does. Faults are thrown as JsonError.
class Compiler {
 public:
  explicit Compiler(const Json& root);

  const Node& root() const { return nodes_.front(); }
  const std::deque<Node>& nodes() const { return nodes_; }
  size_t pattern_size() const { return pattern_size_; }

  // The methods below are for the keywords to call while the Compiler is being constructed.
  // The node of a schema within the document. Its checks may not be compiled yet.
  Node& node_of(const Json& schema);
  Node& referenced(const std::string& reference);
  void count_pattern(size_t size);

 private:
  const Json* root_;
  std::deque<Node> nodes_;
  std::map<const Json*, Node*> by_schema_;
  std::vector<const Json*> to_compile_;
  std::map<std::string, const Json*, std::less<>> definitions_;
  size_t pattern_size_ = 0;
};

}  // namespace kslate::schema
