#include "controller/controller.h"

#include <fmt/format.h>

#include "base/text.h"
#include "log/log.h"

namespace kslate {
namespace {

constexpr std::chrono::milliseconds kRest{100};
constexpr std::chrono::seconds kRetry{2};
constexpr std::chrono::seconds kPatchLimit{5};
constexpr std::chrono::seconds kPatchingTurn{1};
constexpr std::chrono::seconds kFirstPassLimit{10};

}  // namespace

Controller::Controller(Engine& engine, const kube::Cluster& cluster, const std::string& watched_namespace)
    : engine_(engine),
      cluster_(cluster),
      collection_(
          fmt::format("/apis/{}/namespaces/{}/sharedcontexts", kPolicyApiVersion, net::url_escaped(watched_namespace))),
      source_prefix_(resource_prefix(watched_namespace)),
      informer_(cluster, collection_),
      repeater_([this] { return step(); }) {}

Duration Controller::step() try {
  const kube::Informer::Snapshot resources = informer_.snapshot();
  const int64_t catalog = engine_.classes().catalog()->version;
  if (!resources || (resources == handled_ && catalog == handled_catalog_)) return kRest;
  load_classes(resources);
  if (!report_all(resources)) return informer_.snapshot() == resources ? Duration(kRetry) : kRest;
  handled_ = resources;
  handled_catalog_ = catalog;
  return kRest;
} catch (const std::exception& error) {
  log(Level::kWarning, "controller_failed", {{"error", error.what()}});
  return kRetry;
}

void Controller::load_classes(const kube::Informer::Snapshot& resources) {
  const int64_t catalog = engine_.classes().catalog()->version;
  std::map<std::string, Attempt> attempts;
  std::set<std::string> sources;
  for (const auto& [name, object] : *resources) {
    const Resource resource(*object);
    const std::string& source = *sources.insert(source_prefix_ + resource.uid()).first;
    Attempt attempt{resource.wish()};
    const auto last = attempts_.find(source);
    const bool is_new_wish = last == attempts_.end() || last->second.wish != attempt.wish;
    // A class that still comes from this resource is left alone, so that two controllers never keep undoing each other.
    const bool due = is_new_wish || (last->second.readiness.reason != Readiness::kInvalid &&
                                     !engine_.classes().revision_from(name, source));
    attempt.readiness = due ? load(resource, is_new_wish) : last->second.readiness;
    attempts.emplace(source, std::move(attempt));
  }
  if (resources != loaded_.get()) engine_.classes().remove_others(source_prefix_, sources);
  loaded_.set(resources);
  attempts_ = std::move(attempts);
  if (engine_.classes().catalog()->version != catalog) engine_.wakeups().notify_all();
}

Readiness Controller::load(const Resource& resource, bool is_new_wish) {
  Readiness readiness{Readiness::kLoaded, "the class is being served"};
  try {
    engine_.classes().install_one(resource.policy_class(), source_prefix_ + resource.uid(),
                                  is_new_wish && resource.adopts());
  } catch (const NameTaken& error) {
    readiness = {Readiness::kConflict, fmt::format("{}; the annotation {}: \"true\" takes it over", error.what(),
                                                   Resource::kAdoptAnnotation)};
  } catch (const ConfigError& error) {
    readiness = {Readiness::kInvalid, error.what()};
  }
  if (readiness.reason == Readiness::kLoaded) {
    log(Level::kInfo, "class_loaded", {{"class", resource.name()}});
  } else if (is_new_wish) {
    log(Level::kError, "class_rejected", {{"class", resource.name()}, {"error", readiness.message}});
  }
  return readiness;
}

bool Controller::report_all(const kube::Informer::Snapshot& resources) {
  const auto yield_at = std::chrono::steady_clock::now() + kPatchingTurn;
  bool complete = true;
  for (const auto& [name, object] : *resources) {
    try {
      // Patches can be slow, and loading what is new comes first.
      if (report(Resource(*object)) && (stopping_ || std::chrono::steady_clock::now() > yield_at)) return false;
    } catch (const std::exception& error) {
      if (stopping_) return false;
      log(Level::kWarning, "controller_failed", {{"class", name}, {"error", error.what()}});
      complete = false;
    }
  }
  return complete;
}

void Controller::await_first_pass() const {
  const auto deadline = std::chrono::steady_clock::now() + kFirstPassLimit;
  while (!loaded_.get() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(kRest);
}

bool Controller::report(const Resource& resource) {
  const std::string source = source_prefix_ + resource.uid();
  const std::optional<Json> patch = resource.status_patch(
      attempts_.at(source).readiness, engine_.classes().revision_from(resource.name(), source), system_now());
  if (!patch) return false;
  net::Request request =
      cluster_.request("PATCH", fmt::format("{}/{}/status", collection_, net::url_escaped(resource.name())));
  request.headers.emplace_back("Content-Type", "application/merge-patch+json");
  request.body = compact(*patch);
  request.timeout = kPatchLimit;
  request.wanted = [this] { return !stopping_; };
  const net::Response response = session_.send(request);
  // The resource has changed or gone, and the watch is about to say so.
  const bool has_changed = response.status == 409 || response.status == 404;
  if (response.status != 200 && !has_changed) throw std::runtime_error(kube::complaint_of(response));
  return response.status == 200;
}

}  // namespace kslate
