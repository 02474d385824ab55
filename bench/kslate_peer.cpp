#include <fmt/compile.h>

#include <random>
#include <utility>

#include "peer.h"

namespace bench {
namespace {

class KslatePeer final : public Peer {
 public:
  using Peer::Peer;

  void start(Step step, const std::string& record) override {
    static const std::string guarded =
        fmt::format(R"({{"value":"{}","based_on":[{{"field":"plan","version":1}}]}})", value());
    static const std::string evidenced = fmt::format(
        R"({{"value":"{}","evidence":"{}","based_on":[{{"field":"plan","version":0}}]}})", value(), kEvidence);
    sent_ = std::chrono::steady_clock::now();
    const std::string path = "records/bench/" + record;
    switch (step) {
      case Step::kSeed:
        return send("PUT", path + "/fields/plan", "", R"({"value":"plan","expected_version":0})");
      case Step::kPut:
        return send("PUT", path + "/fields/result", "", guarded);
      case Step::kAppend:
        return send("POST", path + "/fields/log", "", guarded);
      case Step::kKeyed:
        return send("POST", "records/notes/" + record + "/fields/log", key_header(), evidenced);
      case Step::kRead:
        return send("GET", path, "", "");
      case Step::kAgent:
        to_write_ = record;
        return send("GET", path, fmt::format("X-Kslate-Scope: {}\r\n", agent_), "");
    }
  }

  void receive(const Answered& answered) override {
    // The gateway ends each JSON answer, and nothing before it, with a brace and a line break.
    if (!answer_.append(wire.receive()).ends_with("}\n")) return;
    const bool succeeded = answer_.starts_with("HTTP/1.1 20");
    answer_.clear();
    const std::string record = std::exchange(to_write_, {});
    record.empty() || !succeeded ? answered(sent_, succeeded) : send_transaction(record);
  }

 private:
  /// Random, as the SDKs' keys are.
  std::string key_header() { return fmt::format("Idempotency-Key: {:016x}{:016x}\r\n", random_(), random_()); }

  /// Its premises are inferred from the read.
  void send_transaction(const std::string& record) {
    send("POST", "transactions", fmt::format("X-Kslate-Scope: {}\r\n{}", agent_, key_header()),
         fmt::format(R"({{"writes":[{{"op":"put","record":"bench/{}","field":"result","value":"{}"}}]}})", record,
                     value()));
  }

  void send(std::string_view method, std::string_view path, std::string_view headers, std::string_view body) const {
    wire.send(fmt::format(FMT_COMPILE("{} /v1/{} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer bench-token\r\n"
                                      "{}Content-Length: {}\r\n\r\n{}"),
                          method, path, headers, body.size(), body));
  }

  std::mt19937_64 random_{std::random_device()()};
  std::string agent_ = fmt::format("{:016x}", random_());
  Instant sent_;
  /// The record that is being read before a write.
  std::string to_write_;
  std::string answer_;
};

}  // namespace

std::unique_ptr<Peer> kslate_peer(int port) { return std::make_unique<KslatePeer>(port); }

}  // namespace bench
