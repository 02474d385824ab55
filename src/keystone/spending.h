#pragma once

#include "keystone/session.h"

namespace kslate::keystone {

/// What calls to models have taken.
struct Usage {
  int64_t calls = 0;
  int64_t input_tokens = 0;
  int64_t output_tokens = 0;
  double cost = 0;

  /// Reads those members, of which any may be absent.
  static Usage of(const Json& object);
  Usage& operator+=(const Usage& more);
  Json json() const;
};

/// By hub's store. A call under way counts as a call, though its tokens and cost are not yet known.
Usage used_by(Session& session, const std::string& goal);

/// The limits of a budget's plan that the usage has reached, in words.
std::vector<std::string> limits_reached(const Json& plan, const Usage& used);

/// As its record has it, or `cut_off` if the process that was making it is gone.
std::string state_of_call(const Workspace& workspace, const Record& call);

}  // namespace kslate::keystone
