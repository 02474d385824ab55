// The records of hub and budget.
#pragma once

#include "keystone/record.h"

namespace kslate::keystone {

/// What calls to models have taken, or may take.
struct Usage {
  int64_t calls = 0;
  int64_t input_tokens = 0;
  int64_t output_tokens = 0;
  double cost = 0;

  /// Reads those members, of which any may be absent.
  static Usage of(const Json& object);
  Usage& operator+=(const Usage& more);
  int64_t tokens() const { return input_tokens + output_tokens; }
  Json json() const;
};

/// A count or an amount that somebody else reported; 0 if it is absent or no number.
double number_in(const Json& object, std::string_view name);

struct ModelCall {
  /// `is_gone` says that no process is making it.
  static ModelCall of(Record record, bool is_gone);

  /// The value of its field `used`.
  Json tally() const;

  /// `started`, `finished`, `cut_off` or `failed`.
  std::string state;
  Usage used;
  /// The most that its attempts of unknown usage can have taken, which the one under way is one of.
  Usage reserved;
  /// Nothing limits what the attempt under way may take.
  bool is_open_ended = false;
  Record record;
};

/// What stands against a goal's budget.
struct Spent {
  void add(const ModelCall& call);

  /// A call under way counts as a call, though its tokens and cost are not yet known.
  Usage used;
  Usage reserved;
  bool has_open_ended_call = false;
};

struct Budget {
  /// A record that does not exist has no limits.
  static Budget of(const Record& record);

  bool limits_amounts() const { return cost || tokens; }
  /// The limits that are reached, in words.
  std::vector<std::string> reached(const Usage& used) const;
  /// Throws unless something is left, and `wanted` fits beside what is used and reserved.
  void require_room(const Spent& spent, const Usage& wanted = {}) const;

  std::string goal;
  std::optional<double> cost;
  std::optional<double> tokens;
  std::optional<double> calls;
};

}  // namespace kslate::keystone
