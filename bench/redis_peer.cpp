#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "peer.h"

namespace bench {
namespace {

/// Writes a field and an audit entry, provided that the record's plan is at the given version.
constexpr std::string_view kScript = R"lua(
if (redis.call('HGET', KEYS[1], 'plan:version') or '0') ~= ARGV[1] then return 0 end
local version = redis.call('HINCRBY', KEYS[1], ARGV[2] .. ':version', 1)
redis.call('HSET', KEYS[1], ARGV[2], ARGV[3])
redis.call('XADD', KEYS[2], '*', 'record', KEYS[1], 'field', ARGV[2], 'version', version, 'value', ARGV[3])
return 1
)lua";

std::string command(std::initializer_list<std::string_view> words) {
  std::string bytes = fmt::format("*{}\r\n", words.size());
  for (const std::string_view word : words)
    fmt::format_to(std::back_inserter(bytes), "${}\r\n{}\r\n", word.size(), word);
  return bytes;
}

class RedisPeer final : public Peer {
 public:
  explicit RedisPeer(int port) : Peer(port) {
    wire.send(command({"SCRIPT", "LOAD", kScript}));
    const std::string_view answer = wire.receive();
    if (!answer.starts_with("$40\r\n")) throw std::runtime_error(fmt::format("Redis refused the script: {}", answer));
    script_ = answer.substr(5, 40);
  }

  void start(Step step, const std::string& record) override {
    if (step != Step::kSeed && step != Step::kPut) throw std::runtime_error("Redis is measured on seed and put only");
    sent_ = std::chrono::steady_clock::now();
    wire.send(step == Step::kSeed ? command({"EVALSHA", script_, "2", record, "audit", "0", "plan", "plan"})
                                  : command({"EVALSHA", script_, "2", record, "audit", "1", "result", value()}));
  }

  void receive(const Answered& answered) override {
    if (answer_.append(wire.receive()).ends_with("\r\n")) answered(sent_, std::exchange(answer_, {}) == ":1\r\n");
  }

 private:
  std::string script_;
  Instant sent_;
  std::string answer_;
};

}  // namespace

std::unique_ptr<Peer> redis_peer(int port) { return std::make_unique<RedisPeer>(port); }

}  // namespace bench
