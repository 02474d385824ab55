#include "engine/wait/await_change.h"

#include "engine/wait/wait_loop.h"

namespace kslate {
namespace {

class ChangeWait final : public WaitLoop {
 public:
  ChangeWait(Services& shared, PendingPtr asked, Instant deadline, bool (*has_come)(Reading&, Request&),
             StartRead start_read)
      : WaitLoop(shared, std::move(asked)), deadline_(deadline), has_come_(has_come), start_read_(start_read) {}

 private:
  std::optional<Pause> look() override {
    Reading reading(services, *pending);
    if (!has_come_(reading, pending->request) && std::chrono::steady_clock::now() < deadline_ && !is_closing())
      return Pause{reading.target.record(), deadline_};
    start_read_(services, pending);
    return std::nullopt;
  }

  Instant deadline_;
  bool (*has_come_)(Reading&, Request&);
  StartRead start_read_;
};

}  // namespace

void await_change(Services& services, const PendingPtr& pending, std::chrono::seconds wait,
                  bool (*has_come)(Reading&, Request&), StartRead start_read) {
  std::make_shared<ChangeWait>(services, pending, std::chrono::steady_clock::now() + wait, has_come, start_read)
      ->start();
}

}  // namespace kslate
