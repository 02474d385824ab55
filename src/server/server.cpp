#include "server/server.h"

#include <sys/resource.h>

#include <atomic>

#include "base/version.h"
#include "base/work_tree.h"
#include "controller/controller.h"
#include "engine/upkeep/worker.h"
#include "gateway/grpc/server.h"
#include "log/log.h"
#include "server/authentication.h"
#include "server/local_files.h"
#include "server/signals.h"
#include "server/stores.h"

namespace kslate::server {
namespace {

constexpr std::chrono::milliseconds kClassPollInterval{250};

void allow_many_connections() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

Reloader::Load installer(Engine& engine, const std::string& path) {
  // Links are not followed: a mounted ConfigMap is a link whose target changes with each update.
  const std::string source = (std::filesystem::absolute(path) / "").lexically_normal().parent_path();
  return [&engine, source](const std::vector<SourceFile>& files) {
    const std::vector<PolicyClass> policy = load_policy(files);
    engine.classes().install(policy, source);
    return policy.size();
  };
}

Reloader signing_keys_of(Engine& engine, const GatewaySettings& settings) {
  const auto read = [&settings, &engine]() -> std::vector<SourceFile> {
    // Once heads are signed, a missing file is a fault like any other, and the keys stay.
    const bool is_needed = settings.requires_signing_key || !engine.services().signing_keys.get().empty();
    if (!is_needed && !std::filesystem::exists(settings.signing_key)) return {};
    return {read_source(settings.signing_key)};
  };
  return {"signing_keys", read, [&engine](const std::vector<SourceFile>& files) {
            const auto keys =
                files.empty() ? std::vector<SigningKey>() : SigningKey::read(files[0].text, files[0].name);
            engine.services().signing_keys.set(keys);
            return keys.size();
          }};
}

/// Picks up the classes that other gateways install, and notices if the store leaves the generation that it had.
Duration follow_store(Engine& engine, const std::string& generation, std::atomic<bool>& put_back) {
  try {
    if (const Origin origin = engine.store().origin(); origin.is_copy || origin.generation != generation)
      put_back = true;
    const int64_t known = engine.classes().catalog()->version;
    if (engine.classes().refresh()->version != known) engine.wakeups().notify_all();
  } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): the store logs its own failures.
  } catch (const std::exception& error) {
    log(Level::kError, "classes_unreadable", {{"error", error.what()}});
    return std::chrono::seconds(2);
  }
  return kClassPollInterval;
}

/// Starts a controller if the settings ask for one; otherwise null.
std::unique_ptr<Controller> start_controller(Engine& engine, const KubeSettings& kube) {
  if (!kube.runs_controller) return nullptr;
  const kube::Cluster cluster = kube.cluster();
  return std::make_unique<Controller>(engine, cluster,
                                      kube.watched_namespace.empty() ? cluster.own_namespace : kube.watched_namespace);
}

/// Loads the policy files before starting the controller, so that on a new store the files win any clash of names.
std::unique_ptr<Controller> load_classes(Engine& engine, const GatewaySettings& settings,
                                         const std::function<void()>& load_policy) {
  const KubeSettings& kube = settings.worker.kube;
  try {
    if (!settings.policy.empty()) load_policy();
  } catch (const NameTaken&) {
    if (!kube.runs_controller) throw;
    // The resource that had the name may have been deleted meanwhile.
    auto controller = start_controller(engine, kube);
    controller->await_first_pass();
    load_policy();
    return controller;
  }
  return start_controller(engine, kube);
}

/// The store's user may have no right to change the repository around it, which is no reason not to serve.
void shield_store(const std::string& folder) try { shield_from_git(folder); } catch (const std::system_error& error) {
  log(Level::kWarning, "store_not_shielded_from_git", {{"error", error.what()}});
}

/// The addresses that a gateway listens on. Once it has bound its ports, they hold the actual port numbers.
struct Listeners {
  http::Options http;
  std::string grpc;
};

/// Runs a gateway. Returns true if it ended because the store was put back to an earlier state, and must start again.
bool run_gateway(const GatewaySettings& settings, const Signals& signals, Authentication& authentication,
                 Listeners& listeners) {
  const http::Options& options = listeners.http;
  const std::string& store = settings.worker.store;
  std::atomic<bool> put_back = false;
  bool starts_again = false;

  // It outlives the engine, so that the next agent finds the store free.
  std::optional<AgentWatch> agents;
  {
    Engine engine(open_store(store, StoreUse::kCreateOrWrite), settings.max_queue, settings.rates);
    if (!is_postgres(store)) shield_store(store);
    if (settings.while_agents) agents.emplace(store);
    put_into_service(engine.store());
    Reloader signing_keys = signing_keys_of(engine, settings);
    std::optional<Reloader> policy;
    const auto load_policy = [&] {
      policy.emplace(
          "policy", [path = settings.policy] { return read_policy(path); }, installer(engine, settings.policy));
    };
    const auto controller = load_classes(engine, settings, load_policy);
    if (engine.classes().catalog()->classes.empty() && !controller && !settings.waits_for_classes) {
      throw std::runtime_error("the store has no classes yet; give --policy (`kslate init` writes one)");
    }
    const std::string generation = engine.store().origin().generation;
    const Repeater store_poll([&] { return follow_store(engine, generation, put_back); });
    std::optional<Worker> upkeep;
    if (settings.runs_worker) upkeep.emplace(engine, settings.worker.interval);
    Gateway gateway{engine, authentication.authenticator(), {settings.rates.calls_per_second, std::chrono::seconds(1)}};
    const http::Server server(gateway, options);
    std::optional<rpc::Server> grpc;
    if (!listeners.grpc.empty()) {
      grpc.emplace(gateway, listeners.grpc, options.tls, options.max_connections);
      listeners.grpc = grpc->address();
    }
    listeners.http.listen = server.url().substr(options.scheme().size() + std::string_view("://").size());
    std::optional<Announcement> announcement;
    if (!is_postgres(store)) announcement.emplace(store, server.url());
    log(Level::kInfo, "listening",
        {{"url", server.url()},
         {"studio", server.url() + "/studio/"},
         {"grpc", grpc ? Json(grpc->address()) : Json()},
         {"version", product_version()}});

    signals.until_stopped([&](bool forced) {
      const bool credentials_changed = authentication.poll(forced);
      signing_keys.poll(forced);
      const auto result = policy ? policy->poll(forced) : Reloader::Result::kUnchanged;
      if (credentials_changed || result == Reloader::Result::kLoaded) engine.wakeups().notify_all();
      if (result != Reloader::Result::kUnchanged)
        engine.metrics().count_policy_reload(result == Reloader::Result::kLoaded);
      starts_again = put_back;
      return !starts_again && (!agents || !agents->all_gone());
    });
    log(Level::kInfo, "draining");
    engine.wakeups().close();
  }
  return starts_again;
}

}  // namespace

void serve(const GatewaySettings& settings) {
  const Signals signals;
  allow_many_connections();
  Authentication authentication(settings.authentication, settings.worker.kube);
  Listeners listeners{settings.http, settings.grpc_listen};
  listeners.http.tls = authentication.tls();
  while (run_gateway(settings, signals, authentication, listeners)) log(Level::kWarning, "store_put_back");
  log(Level::kInfo, "stopped");
}

void run_worker(const WorkerSettings& settings, const std::string& probe_listen) {
  const Signals signals;
  Engine engine(
      open_store(settings.store, settings.kube.runs_controller ? StoreUse::kCreateOrWrite : StoreUse::kWrite));
  put_into_service(engine.store());
  const auto controller = start_controller(engine, settings.kube);
  const Worker upkeep(engine, settings.interval);
  const Authenticator nobody({});
  Gateway gateway{engine, nobody};
  std::optional<http::Server> probes;
  if (!probe_listen.empty()) {
    probes.emplace(gateway, http::Options{.listen = probe_listen});
    log(Level::kInfo, "listening", {{"url", probes->url()}, {"version", product_version()}});
  }
  signals.until_stopped([](bool) { return true; });
}

void run_worker_once(const std::string& store) {
  Engine engine(open_store(store, StoreUse::kWrite));
  put_into_service(engine.store());
  Upkeep(engine).finish();
}

std::optional<Restored> put_into_service(Store& store) {
  // Chains are checked first: another gateway that starts at the same moment adds its classes before any chain.
  if (!store.chains("", "").chains.empty() && store.class_revisions(0).empty())
    throw std::runtime_error("the store holds a migration that did not finish; migrate again, into a new store");
  return complete_restore(store);
}

}  // namespace kslate::server
