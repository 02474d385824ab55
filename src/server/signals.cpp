#include "server/signals.h"

#include <sys/signalfd.h>

namespace kslate::server {
namespace {

constexpr timespec kPollInterval{.tv_sec = 0, .tv_nsec = 250'000'000};

}  // namespace

Signals::Signals() {
  sigemptyset(&awaited_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&awaited_, number);
  pthread_sigmask(SIG_BLOCK, &awaited_, nullptr);
  // A closed pipe or a file at its size limit should fail one write, and not kill the process.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void Signals::until_stopped(const std::function<bool(bool)>& tick) const {
  for (int got = 0;
       (got = sigtimedwait(&awaited_, nullptr, &kPollInterval)) != SIGINT && got != SIGTERM && tick(got == SIGHUP);) {
  }
}

int Signals::descriptor() const { return signalfd(-1, &awaited_, SFD_CLOEXEC); }

}  // namespace kslate::server
