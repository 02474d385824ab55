#include "engine/write/chore.h"

#include <future>

namespace kslate {
namespace {

class Chore final : public Job {
 public:
  Chore(const Wanted& wanted, const std::function<void(Batch&)>& work) : wanted_(wanted), work_(work) {}

  std::future<Check> outcome() { return outcome_.get_future(); }

  void want(Wanted& wanted) const override {
    wanted.records.insert(wanted_.records.begin(), wanted_.records.end());
    wanted.reads.insert(wanted_.reads.begin(), wanted_.reads.end());
  }

  void run(Batch& batch) override { work_(batch); }

  void finish(const Refusal* failure) override { outcome_.set_value(failure != nullptr ? Check(*failure) : Check()); }

 private:
  const Wanted& wanted_;
  const std::function<void(Batch&)>& work_;
  std::promise<Check> outcome_;
};

}  // namespace

void run_chore(Writer& writer, const Wanted& wanted, const std::function<void(Batch&)>& work) {
  if (wanted.records.empty()) return;
  auto job = std::make_unique<Chore>(wanted, work);
  std::future<Check> outcome = job->outcome();
  writer.submit(std::move(job));
  if (Scheduler* scheduler = writer.scheduler())
    scheduler->run_until([&] { return outcome.wait_for(Duration::zero()) == std::future_status::ready; });
  if (Check failure = outcome.get()) throw std::move(*failure);
}

}  // namespace kslate
