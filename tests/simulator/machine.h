// The gateway's machine: the real engine and embedded store, on a disk that fails.
#pragma once

#include <filesystem>

#include "engine/engine.h"
#include "engine/upkeep/worker.h"
#include "faulty_disk.h"
#include "referee.h"

namespace kslate::simulator {

enum class Fault { kCrash, kPowerCut, kTornWrite, kFailedWrite, kFailedSync, kClockStep, kPolicyChange, kRestore };

inline constexpr std::array kFaultNames{"crash",       "power cut",  "torn write",    "failed write",
                                        "failed sync", "clock step", "policy change", "restore"};

class Machine {
 public:
  /// Gets nothing if the connection broke.
  template <class Answer>
  using Then = std::function<void(std::optional<Answer>)>;

  Machine(std::filesystem::path folder, Referee& referee);

  bool is_up() const { return state_ == State::kUp; }
  /// Counts the gateway's starts. A stream may be used only in the life that made it.
  int life() const { return life_; }
  int faults() const { return faults_; }

  // The machine must be up. `then` is called after the event that brings the answer, when the referee has seen its
  // rows.
  void call(const std::string& identity, Call call, Then<Reply> then, std::function<bool()> is_connected = {});
  void next_piece(const Stream& stream, Then<Piece> then);

  /// A fault of the disk or the process may strike later, in the middle of a write.
  void inject(Fault fault);
  /// Calls off any fault that has yet to strike.
  void calm() { is_calm_ = true; }
  void back_up();
  /// Starts the gateway if it is down. No event may be under way.
  void keep_running();

 private:
  enum class State { kUp, kStopping, kDead };
  struct Backup {
    std::filesystem::path folder;
    History history;
  };

  template <class Answer>
  std::function<void(Answer)> connection_for(Then<Answer> then);
  void after_event();
  /// Runs `work` every `rest` or so, while the gateway is up.
  void repeat(Duration rest, std::function<void()> work);
  /// Runs work that the disk may fail.
  void attempt(const std::function<void()>& work);
  void note_fault(Fault fault);
  void arm(Fault fault);
  int on_disk_operation(FaultyDisk::Operation operation);
  void kill();
  void shut_down();
  /// Puts the folder in the store's place, on a disk that has all of it.
  void mount(const std::filesystem::path& folder);
  void start();
  void install_policy();

  std::filesystem::path folder_;
  std::filesystem::path store_folder_ = folder_ / "store";
  Referee& referee_;
  std::optional<FaultyDisk> disk_;
  std::optional<Engine> engine_;
  std::optional<Upkeep> upkeep_;
  State state_ = State::kDead;
  int life_ = 0;
  /// The policy's file, which a start installs.
  Policy policy_;

  /// By number, what to do for each open call if its connection breaks.
  std::map<int64_t, std::function<void()>> connections_;
  int64_t calls_ = 0;
  std::deque<std::function<void()>> answers_;

  int faults_ = 0;
  bool is_calm_ = false;
  std::optional<Fault> armed_;
  int64_t operations_to_pass_ = 0;
  bool has_disk_failed_ = false;
  bool has_lost_power_ = false;
  bool is_restoring_ = false;
  std::vector<Backup> backups_;
  std::optional<Backup> backup_to_restore_;
  int backups_made_ = 0;
};

}  // namespace kslate::simulator
