#pragma once

#include "json/pattern.h"

namespace kslate::schema {

/// Turns a schema document into nodes, which live as long as it does. Faults are thrown as JsonError.
class Compiler {
 public:
  explicit Compiler(const Json& root);

  const Node& root() const { return nodes_.front(); }
  const std::deque<Node>& nodes() const { return nodes_; }
  size_t pattern_size() const { return pattern_size_; }
  const std::string& unknown_keyword() const { return unknown_keyword_; }

  // The methods below are for the keywords to call while the Compiler is being constructed.
  // The node of a schema within the document. Its checks may not be compiled yet.
  Node& node_of(const Json& schema);
  Node& referenced(const std::string& reference);
  std::shared_ptr<const Pattern> pattern(const std::string& source);

 private:
  const Json* root_;
  std::deque<Node> nodes_;
  std::map<const Json*, Node*> by_schema_;
  std::vector<const Json*> to_compile_;
  std::string unknown_keyword_;
  size_t pattern_size_ = 0;
};

}  // namespace kslate::schema
