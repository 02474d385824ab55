#include "simulation.h"

#include "agents.h"
#include "auditor.h"
#include "findings.h"
#include "watcher.h"
#include "world.h"

namespace kslate::simulator {
namespace {

/// Enough for every watcher to catch up, and less than the heartbeat that would hide a lost wake-up.
constexpr Duration kTimeToSettle = 12s;

class Simulation {
 public:
  explicit Simulation(const std::filesystem::path& folder) : machine_(folder, referee_) {
    // Each seed has its own mix of faults, since a rare one would otherwise never come twice in a row.
    for (size_t kind = 0; kind < kFaultNames.size(); ++kind) {
      const auto fault = static_cast<Fault>(kind);
      mix_.insert(mix_.end(), world().between(1, fault == Fault::kRestore ? 2 : 8), fault);
    }
    inject_now_and_then();
  }

  void run() {
    run_until([&] { return machine_.faults() >= kFaultsPerSeed; });
    is_over_ = true;
    machine_.calm();
    agents_.stop();
    const Duration settled_at = world().now() + kTimeToSettle;
    run_until([&] { return world().now() >= settled_at; });
    for (const Watcher* watcher : {&first_watcher_, &second_watcher_, &record_watcher_}) watcher->require_caught_up();
    run_until([&] { return !auditor_.is_busy(); });
    auditor_.check_all();
    run_until([&] { return !auditor_.is_busy(); });
  }

 private:
  void run_until(const std::function<bool()>& is_done) {
    for (machine_.keep_running(); !is_done(); machine_.keep_running()) world().step();
  }

  void inject_now_and_then() {
    world().after(world().up_to(world().chance(0.3) ? 100ms : 2s), [this] {
      if (is_over_) return;
      if (world().chance(0.1)) machine_.back_up();
      machine_.inject(world().one_of(mix_));
      inject_now_and_then();
    });
  }

  Referee referee_;
  Machine machine_;
  Agents agents_{machine_, referee_};
  Watcher first_watcher_{machine_, referee_, ""};
  Watcher second_watcher_{machine_, referee_, ""};
  Watcher record_watcher_{machine_, referee_, "20"};
  Auditor auditor_{machine_, referee_};
  std::vector<Fault> mix_;
  bool is_over_ = false;
};

}  // namespace

void simulate(uint64_t seed, const std::filesystem::path& folder) {
  // Neither is destroyed, since the engine's calls are still open when the run ends.
  static const World* const made = new World(seed);
  static auto* const simulation = new Simulation(folder);
  static_cast<void>(made);
  try {
    simulation->run();
  } catch (const Refusal& refusal) {
    fail("service", refusal.message);
  }
}

}  // namespace kslate::simulator
