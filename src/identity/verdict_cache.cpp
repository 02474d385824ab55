#include "identity/verdict_cache.h"

namespace kslate {
namespace {

constexpr size_t kAccepted = 10'000;
constexpr size_t kDeclined = 1'000;

}  // namespace

std::optional<Verdict> VerdictCache::find(const std::string& hash) const {
  const Lock lock(mutex_);
  for (const Verdicts* entries : {&accepted_, &declined_}) {
    const auto found = entries->find(hash);
    if (found != entries->end() && std::chrono::steady_clock::now() < found->second.stale_at &&
        system_now() < found->second.verdict.expires_at) {
      return found->second.verdict;
    }
  }
  return std::nullopt;
}

void VerdictCache::keep(const std::string& hash, const Verdict& verdict) {
  if (verdict.failure) return;
  const Lock lock(mutex_);
  (verdict.who ? declined_ : accepted_).erase(hash);
  Verdicts& entries = verdict.who ? accepted_ : declined_;
  // Verdicts are cached for only seconds, so clearing them all costs little more than their expiry would.
  if (entries.size() >= (verdict.who ? kAccepted : kDeclined)) entries.clear();
  entries[hash] = {verdict, std::chrono::steady_clock::now() + lifetime_};
}

void VerdictCache::clear() {
  const Lock lock(mutex_);
  accepted_.clear();
  declined_.clear();
}

}  // namespace kslate
