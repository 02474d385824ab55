#include "machine.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include "engine/upkeep/restore.h"
#include "findings.h"
#include "store/sqlite/layout.h"
#include "store/sqlite/sqlite_store.h"
#include "world.h"

namespace kslate::simulator {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBackupsKept = 2;
/// The share of the unsynced sectors that a power cut leaves.
constexpr std::array kSurvivals{0.0, 0.5, 0.98, 1.0};
constexpr std::array<int64_t, 3> kRowsBetweenSaves{16, 256, kRowsBetweenSweeps};
/// All under a day. A step while the machine is off looks like time that has passed, and a day ends idempotency keys.
constexpr std::array kClockSteps{1s, 3s, 60s, 3600s, 40000s};

}  // namespace

Machine::Machine(fs::path folder, Referee& referee) : folder_(std::move(folder)), referee_(referee) {
  world().after_each_event = [this] { after_event(); };
  fs::create_directories(folder_ / "next");
  mount(folder_ / "next");
  repeat(50ms, [this] { engine_->wakeups().tick(); });
  repeat(1s, [this] { attempt([this] { upkeep_->step(); }); });
}

void Machine::repeat(Duration rest, std::function<void()> work) {
  world().after(world().up_to(rest), [this, rest, work = std::move(work)] {
    if (is_up()) work();
    repeat(rest, work);
  });
}

void Machine::attempt(const std::function<void()>& work) {
  const auto excuse = [&](const std::string& failure) {
    note_event("gateway: " + failure.substr(failure.rfind('/') + 1));
    if (!has_disk_failed_) fail("service", "the gateway failed, and its disk did not: " + failure);
  };
  try {
    work();
  } catch (const Refusal& refusal) {
    excuse(refusal.message);
  } catch (const std::exception& error) {
    excuse(error.what());
  }
}

template <class Answer>
std::function<void(Answer)> Machine::connection_for(Then<Answer> then) {
  const int64_t number = ++calls_;
  connections_[number] = [then] { then(std::nullopt); };
  return [this, number, then](Answer answer) {
    if (connections_.erase(number) > 0) answers_.emplace_back([then, answer = std::move(answer)] { then(answer); });
  };
}

void Machine::call(const std::string& identity, Call call, Then<Reply> then, std::function<bool()> is_connected) {
  Caller caller{std::make_shared<Principal>(Principal{identity})};
  if (is_connected) caller.is_connected = std::move(is_connected);
  engine_->submit(std::move(caller), decode(std::move(call)), connection_for(std::move(then)));
}

void Machine::next_piece(const Stream& stream, Then<Piece> then) { stream(connection_for(std::move(then))); }

void Machine::after_event() {
  if (engine_) referee_.follow(engine_->store());
  for (; !answers_.empty(); answers_.pop_front()) answers_.front()();
}

void Machine::note_fault(Fault fault) {
  ++faults_;
  const std::string name = kFaultNames.at(static_cast<size_t>(fault));
  count(name);
  note_event("fault: " + name);
}

void Machine::arm(Fault fault) {
  armed_ = fault;
  operations_to_pass_ = world().between(0, world().chance(0.8) ? 5 : 100);
}

void Machine::inject(Fault fault) {
  if (fault == Fault::kClockStep) {
    note_fault(fault);
    world().step_wall_clock(world().one_of(kClockSteps) * (world().chance(0.5) ? 1 : -1));
  } else if (fault == Fault::kPolicyChange) {
    note_fault(fault);
    policy_ = {world().chance(0.5) ? identity_of(world().between(0, kIdentities - 1)) : "",
               std::chrono::seconds(world().between(1, 3)), world().chance(0.5), world().chance(0.3)};
    if (is_up()) attempt([this] { install_policy(); });
  } else if (fault == Fault::kRestore) {
    if (backups_.empty() || !is_up()) return;
    note_fault(fault);
    backup_to_restore_ = world().one_of(backups_);
    kill();
  } else if ((fault == Fault::kCrash || fault == Fault::kPowerCut) && is_up() && world().chance(0.3)) {
    note_fault(fault);
    has_lost_power_ = fault == Fault::kPowerCut;
    kill();
  } else {
    arm(fault);
  }
}

int Machine::on_disk_operation(FaultyDisk::Operation operation) {
  if (world().is_committing()) referee_.note_commit();
  const bool is_sync = operation == FaultyDisk::Operation::kSync;
  const bool is_fatal = armed_ == Fault::kCrash || armed_ == Fault::kPowerCut;
  if (!armed_ || is_calm_ || (!is_fatal && is_sync != (armed_ == Fault::kFailedSync))) return SQLITE_OK;
  if (operations_to_pass_-- > 0) return SQLITE_OK;

  const Fault fault = *std::exchange(armed_, std::nullopt);
  note_fault(fault);
  has_disk_failed_ = true;
  has_lost_power_ = fault == Fault::kPowerCut;
  disk_->set_torn_share(fault == Fault::kFailedWrite ? 0 : static_cast<double>(world().between(1, 999)) / 1000);
  if (is_fatal) kill();
  // The gateway takes no writes after a failed sync, so its operator restarts it.
  if (fault == Fault::kFailedSync) {
    world().after(world().up_to(300ms), [this, life = life_] {
      if (life == life_ && is_up()) state_ = State::kStopping;
    });
  }
  // A disk that fails often takes the process with it.
  if (!is_fatal && world().chance(0.3)) {
    world().after(world().up_to(5ms), [this, life = life_] {
      if (life == life_ && is_up()) kill();
    });
  }
  if (is_sync) return SQLITE_IOERR_FSYNC;
  return world().chance(0.5) ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

void Machine::kill() {
  state_ = State::kDead;
  has_disk_failed_ = true;
  disk_->set_frozen(true);
  for (auto& [number, on_break] : std::exchange(connections_, {})) answers_.push_back(std::move(on_break));
}

void Machine::back_up() {
  if (!is_up()) return;
  const fs::path target = folder_ / fmt::format("backup-{}", ++backups_made_);
  sqlite::back_up(store_folder_, target);
  backups_.push_back({target, referee_.history});
  if (backups_.size() <= kBackupsKept) return;
  fs::remove_all(backups_.front().folder);
  backups_.erase(backups_.begin());
}

void Machine::shut_down() {
  if (engine_) engine_->wakeups().close();
  world().run_until([] { return !world().has_engine_tasks(); });
  upkeep_.reset();
  engine_.reset();
  kill();
  const fs::path next = folder_ / "next";
  if (backup_to_restore_) {
    fs::copy(backup_to_restore_->folder, next);
    referee_.go_back_to(std::exchange(backup_to_restore_, std::nullopt)->history);
    is_restoring_ = true;
    mount(next);
  } else if (has_lost_power_) {
    disk_->save_power_cut(next, world().one_of(kSurvivals), world().random());
    mount(next);
  }
  if (!std::exchange(has_lost_power_, false)) return;
  world().reboot();
  referee_.note_lost_time();
}

void Machine::mount(const fs::path& folder) {
  disk_.reset();
  fs::remove_all(store_folder_);
  fs::rename(folder, store_folder_);
  disk_.emplace(store_folder_);
  disk_->set_hook([this](FaultyDisk::Operation operation, const std::string&) { return on_disk_operation(operation); });
}

void Machine::install_policy() {
  engine_->classes().install(policy_.classes(), "policy.yaml");
  referee_.history.model.policy = policy_;
  engine_->wakeups().notify_all();
}

void Machine::start() {
  std::unique_ptr<Store> store = open_sqlite_store(store_folder_, World::clock(), world().one_of(kRowsBetweenSaves));
  referee_.follow_after_start(*store);
  complete_restore(*store);
  referee_.follow_after_start(*store);
  if (std::exchange(is_restoring_, false)) referee_.history.model.require_all_ended();
  engine_.emplace(std::move(store), Engine::kDefaultQueue, Rates(), &world());
  install_policy();
  upkeep_.emplace(*engine_);
}

void Machine::keep_running() {
  while (!is_up()) {
    shut_down();
    const Duration back_at = world().now() + world().up_to(world().chance(0.1) ? 3s : 100ms);
    world().run_until([&] { return world().now() >= back_at; });
    // Some faults strike while it recovers.
    if (world().chance(0.15)) arm(static_cast<Fault>(world().between(0, static_cast<int>(Fault::kFailedSync))));
    note_event("gateway: starts");
    ++life_;
    state_ = State::kUp;
    has_disk_failed_ = false;
    disk_->set_frozen(false);
    attempt([this] { start(); });
    if (!upkeep_ && is_up()) state_ = State::kStopping;
  }
}

}  // namespace kslate::simulator
