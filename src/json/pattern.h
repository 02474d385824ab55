#pragma once

#include <memory>
#include <string>

#include "json/schema_run.h"

namespace kslate::schema {

/// A schema's regular expression. Safe to share between threads.
class Pattern {
 public:
  /// Throws JsonError if it is not valid, or has a back-reference.
  static std::shared_ptr<const Pattern> compile(const std::string& source);
  virtual ~Pattern() = default;

  /// What loading it costs, in about the units of RE2's instructions.
  virtual size_t size() const = 0;
  /// Whether it matches anywhere in the text. The work is spent from the run's steps.
  virtual bool matches(Run& run, const std::string& text) const = 0;
};

}  // namespace kslate::schema
