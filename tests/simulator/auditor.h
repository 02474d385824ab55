#pragma once

#include "machine.h"
#include "tree/head.h"

namespace kslate::simulator {

/// Takes heads and proofs and has the store verify itself, while the agents write. It holds each head against a tree
/// that it builds from the referee's rows by the definition in RFC 6962.
class Auditor {
 public:
  Auditor(Machine& machine, const Referee& referee);
  Auditor(const Auditor&) = delete;
  Auditor& operator=(const Auditor&) = delete;
  ~Auditor() = default;

  /// Starts each of its checks once. The machine must be up.
  void check_all();
  bool is_busy() const { return open_calls_ > 0; }

 private:
  void check_now_and_then();
  /// Fails on a refusal, and does nothing if the connection breaks.
  void ask(Call call, std::function<void(const Json&)> check);
  void check_head();
  void check_proof();
  void verify(Op operation, const std::string& cursor);
  Head checked_head(const Json& answer, size_t least_rows) const;

  Machine& machine_;
  const Referee& referee_;
  std::optional<Head> saved_;
  /// How many restores there had been when it saved the head.
  int restores_ = 0;
  int open_calls_ = 0;
};

}  // namespace kslate::simulator
