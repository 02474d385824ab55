#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace bench {

using Instant = std::chrono::steady_clock::time_point;

inline constexpr size_t kValueBytes = 256;
inline constexpr std::string_view kEvidence = "the tests of step 4 passed";

enum class Step {
  /// Writes version 1 of the record's plan.
  kSeed,
  /// Sets a value, provided that the plan is still at version 1.
  kPut,
  /// The same, as a new entry of a list.
  kAppend,
  /// What the SDKs send: an append with an idempotency key and evidence, provided that there is no plan yet. It needs
  /// no
  /// seed, and its record has a time to live.
  kKeyed,
  /// Reads the whole record.
  kRead,
  /// Reads the record, and then puts in a transaction. The two count as one.
  kAgent,
};

/// Random letters and digits, so that no store gains by compressing it.
const std::string& value();

/// Told of each answer: when its request was sent, and whether it succeeded.
using Answered = std::function<void(Instant sent, bool applied)>;

/// A TCP connection to a port of this machine. Failures throw.
class Wire {
 public:
  explicit Wire(int port);
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  ~Wire();

  int descriptor() const { return descriptor_; }
  void send(std::string_view bytes) const;
  /// Valid until the next call on any wire.
  std::string_view receive() const;

 private:
  int descriptor_;
};

/// One connection to a system under load.
class Peer {
 public:
  explicit Peer(int port) : wire(port) {}
  virtual ~Peer() = default;

  virtual void start(Step step, const std::string& record) = 0;
  /// Sends what `start` has queued.
  virtual void flush() {}
  /// Call when the wire is readable.
  virtual void receive(const Answered& answered) = 0;

  const Wire wire;
};

/// HTTP/1.1, one request at a time.
std::unique_ptr<Peer> kslate_peer(int port);
/// gRPC Txn and Range, any number at a time.
std::unique_ptr<Peer> etcd_peer(int port);
/// A Lua script, one call at a time. It seeds and puts only.
std::unique_ptr<Peer> redis_peer(int port);

}  // namespace bench
