#include "engine/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <map>

#include "base/mutex.h"

namespace kslate {
namespace {

using Buckets = prometheus::Histogram::BucketBoundaries;

struct RequestSeries {
  prometheus::Counter* count = nullptr;
  prometheus::Histogram* duration = nullptr;
};

}  // namespace

struct Metrics::Families {
  template <class Metric>
  prometheus::Family<Metric>& family(prometheus::detail::Builder<Metric> builder, const std::string& name,
                                     const std::string& help) {
    return builder.Name("kslate_" + name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& requests =
      family(prometheus::BuildCounter(), "requests_total", "Calls, by operation and by OK or error code.");
  prometheus::Family<prometheus::Histogram>& durations =
      family(prometheus::BuildHistogram(), "request_duration_seconds", "Time from a call's arrival to its answer.");
  prometheus::Family<prometheus::Counter>& expiries =
      family(prometheus::BuildCounter(), "expired_records_total", "Expired records, archived or deleted.");
  prometheus::Family<prometheus::Counter>& reloads =
      family(prometheus::BuildCounter(), "policy_reloads_total", "Readings of the policy, loaded or rejected.");
  prometheus::Family<prometheus::Gauge>& lapsed =
      family(prometheus::BuildGauge(), "lapsed_leases", "Held tasks whose lease has run out.");
  prometheus::Histogram& batches = family(prometheus::BuildHistogram(), "batch_writes", "Writes that shared a commit.")
                                       .Add({}, Buckets{1, 2, 4, 8, 16, 32, 64, 128, 256});
  prometheus::Gauge& connections = family(prometheus::BuildGauge(), "connections", "Open HTTP connections.").Add({});

  // Finding a series through its family builds and hashes a map of labels, which is too slow for every request.
  Mutex mutex;
  std::map<std::string, std::map<std::string, RequestSeries, std::less<>>, std::less<>> series ABSL_GUARDED_BY(mutex);
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::count_request(std::string_view operation, std::string_view outcome, Duration taken) {
  const Lock lock(families_->mutex);
  RequestSeries& series = families_->series[std::string(operation)][std::string(outcome)];
  if (series.count == nullptr) {
    series.count = &families_->requests.Add({{"operation", std::string(operation)}, {"outcome", std::string(outcome)}});
    series.duration = &families_->durations.Add({{"operation", std::string(operation)}},
                                                Buckets{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10});
  }
  series.count->Increment();
  series.duration->Observe(std::chrono::duration<double>(taken).count());
}

void Metrics::count_batch(size_t writes) { families_->batches.Observe(static_cast<double>(writes)); }

void Metrics::count_expiry(std::string_view class_name, bool archived) {
  families_->expiries.Add({{"class", std::string(class_name)}, {"action", archived ? "archive" : "delete"}})
      .Increment();
}

void Metrics::count_policy_reload(bool loaded) {
  families_->reloads.Add({{"result", loaded ? "loaded" : "rejected"}}).Increment();
}

void Metrics::add_connections(int change) { families_->connections.Increment(change); }

void Metrics::set_lapsed_leases(std::string_view class_name, int64_t count) {
  families_->lapsed.Add({{"class", std::string(class_name)}}).Set(static_cast<double>(count));
}

std::string Metrics::text(const std::function<bool(std::string_view class_name)>& may_name) const {
  using Series = prometheus::ClientMetric;
  std::vector<prometheus::MetricFamily> families = families_->registry.Collect();
  for (prometheus::MetricFamily& family : families) {
    for (Series& series : std::exchange(family.metric, {})) {
      std::erase_if(series.label,
                    [&](const Series::Label& label) { return label.name == "class" && !may_name(label.value); });
      const auto same = std::ranges::find(family.metric, series.label, &Series::label);
      if (same == family.metric.end()) {
        family.metric.push_back(std::move(series));
      } else {
        same->counter.value += series.counter.value;
        same->gauge.value += series.gauge.value;
      }
    }
  }
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace kslate
