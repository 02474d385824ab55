#include <fmt/format.h>
#include <sys/resource.h>

#include <atomic>

#include "base/environment.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/doorkeeper.h"
#include "cli/local_gateway.h"
#include "cli/reloader.h"
#include "cli/signals.h"
#include "cli/stores.h"
#include "cli/terminal.h"
#include "controller/controller.h"
#include "engine/migrate.h"
#include "engine/restore.h"
#include "engine/worker.h"
#include "gateway/grpc/server.h"
#include "log/log.h"
#include "store/sqlite/layout.h"

namespace kslate::cli {
namespace {

constexpr std::chrono::milliseconds kClassPollInterval{250};
constexpr std::chrono::seconds kProgressInterval{1};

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

/// Makes a store fit to take writes.
std::optional<Restored> put_into_service(Store& store) {
  // Chains first: another gateway that starts at the same moment adds classes before it adds any.
  if (!store.chains("", "").chains.empty() && store.class_entries(0).empty()) {
    throw std::runtime_error("the store holds a migration that did not finish; migrate again, into a new store");
  }
  return complete_restore(store);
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

/// KSLATE_STORE keeps a database's password off the command line.
std::string store_to_run(const Arguments& arguments) {
  const std::string named = environment("KSLATE_STORE");
  return arguments.store.empty() && !named.empty() ? named : arguments.store_or_default();
}

/// Null unless the arguments ask for one.
std::unique_ptr<Controller> start_controller(Engine& engine, const Arguments& arguments) {
  if (!arguments.controller) return nullptr;
  const kube::Cluster cluster = arguments.cluster();
  return std::make_unique<Controller>(
      engine, cluster, arguments.watched_namespace.empty() ? cluster.own_namespace : arguments.watched_namespace);
}

/// The files come first, so that on a new store they have their names.
std::unique_ptr<Controller> load_classes(Engine& engine, const Arguments& arguments,
                                         const std::function<void()>& load_policy) {
  try {
    if (!arguments.policy.empty()) load_policy();
  } catch (const NameTaken&) {
    if (!arguments.controller) throw;
    // The resource that had the name may have been deleted meanwhile.
    auto controller = start_controller(engine, arguments);
    controller->await_first_pass();
    load_policy();
    return controller;
  }
  return start_controller(engine, arguments);
}

/// Where a gateway listens. Once it has bound its ports, these name them.
struct Listeners {
  http::Options http;
  std::string grpc;
};

/// True if it ended because the store was put back to an earlier state, which outdates all that the engine holds.
bool run_gateway(const Arguments& arguments, const Signals& signals, Doorkeeper& door, Listeners& listeners) {
  const http::Options& options = listeners.http;
  const std::string store = store_to_run(arguments);
  std::atomic<bool> put_back = false;
  bool starts_again = false;
  if (arguments.while_agents && is_postgres(store)) throw UsageError("--while-agents needs an embedded store");
  // It outlives the engine, so that the next agent finds the store free.
  std::optional<AgentWatch> agents;
  {
    Engine engine(open_store(store, StoreUse::kCreateOrWrite), arguments.max_queue, arguments.rates);
    if (arguments.while_agents) agents.emplace(store);
    put_into_service(engine.store());
    std::optional<Reloader> policy;
    const auto load_policy = [&] {
      policy.emplace("policy", Reloader::yaml(arguments.policy), installer(engine, arguments.policy));
    };
    const auto controller = load_classes(engine, arguments, load_policy);
    if (engine.classes().catalog()->classes.empty() && !arguments.controller && !arguments.wait_for_classes) {
      throw std::runtime_error("the store has no classes yet; give --policy (`kslate init` writes one)");
    }
    const std::string generation = engine.store().origin().generation;
    const Repeater store_poll([&] { return follow_store(engine, generation, put_back); });
    std::optional<Worker> upkeep;
    if (!arguments.no_worker) upkeep.emplace(engine, arguments.worker_interval);
    const http::Server server(engine, door.authenticator(), options);
    std::optional<rpc::Server> grpc;
    if (!listeners.grpc.empty()) {
      grpc.emplace(engine, door.authenticator(), listeners.grpc, options.tls, options.max_connections);
      listeners.grpc = grpc->address();
    }
    listeners.http.listen = server.url().substr(options.scheme().size() + std::string_view("://").size());
    std::optional<Announcement> announcement;
    if (!is_postgres(store)) announcement.emplace(store, server.url());
    log(Level::kInfo, "listening",
        {{"url", server.url()}, {"grpc", grpc ? Json(grpc->address()) : Json()}, {"version", product_version()}});

    signals.until_stopped([&](bool forced) {
      const bool credentials_changed = door.poll(forced);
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

void serve(const Arguments& arguments) {
  const Signals signals;
  set_log_level(arguments.log_level);
  allow_many_connections();
  Doorkeeper door(arguments);
  Listeners listeners{door.listener_options(), arguments.grpc_listen};
  while (run_gateway(arguments, signals, door, listeners)) log(Level::kWarning, "store_put_back");
  log(Level::kInfo, "stopped");
}

void worker(const Arguments& arguments) {
  const std::optional<Signals> signals = arguments.once ? std::nullopt : std::optional(Signals());
  set_log_level(arguments.log_level);
  Engine engine(
      open_store(store_to_run(arguments), arguments.controller ? StoreUse::kCreateOrWrite : StoreUse::kWrite));
  put_into_service(engine.store());
  if (!signals) return Upkeep(engine).finish();
  const auto controller = start_controller(engine, arguments);
  const Worker upkeep(engine, arguments.worker_interval);
  const Authenticator nobody({});
  std::optional<http::Server> probes;
  if (!arguments.probe_listen.empty()) {
    probes.emplace(engine, nobody, http::Options{.listen = arguments.probe_listen});
    log(Level::kInfo, "listening", {{"url", probes->url()}, {"version", product_version()}});
  }
  signals->until_stopped([](bool) { return true; });
}

void migrate(const Arguments& arguments) {
  const auto from = open_store(arguments.store, StoreUse::kWrite);
  const auto to = open_store(arguments.target, StoreUse::kCreateOrWrite);
  const auto in_words = [](Tally tally) {
    return fmt::format("{}, {}", counted(tally.chains, "chain", "chains"), counted(tally.rows, "row", "rows"));
  };
  std::chrono::steady_clock::time_point next_report;
  const Tally total = migrate_store(*from, *to, [&](std::string_view stage, Tally so_far) {
    if (std::chrono::steady_clock::now() < next_report) return;
    next_report = std::chrono::steady_clock::now() + kProgressInterval;
    fmt::print(stderr, "{} {}\n", stage, in_words(so_far));
  });
  if (arguments.json) return print_json(Json::object({{"ok", true}, {"chains", total.chains}, {"rows", total.rows}}));
  print_line(fmt::format("ok: copied and verified {}", in_words(total)), Colour::kGreen);
}

void backup(const Arguments& arguments) {
  const std::string store = store_to_run(arguments);
  if (is_postgres(store) || is_postgres(arguments.folder)) {
    throw std::runtime_error(
        "backup copies an embedded store to a folder; for PostgreSQL use pg_dump, or kslate migrate");
  }
  sqlite::back_up(store, arguments.folder);
  print_line(fmt::format("Copied {} to {}.", store, arguments.folder));
}

void restore(const Arguments& arguments) {
  set_log_level("warning");
  const std::string location = store_to_run(arguments);
  const std::string& backup = arguments.backup;
  const bool copies_files = !backup.empty() && !is_postgres(backup) && !is_postgres(location);
  if (!backup.empty() && !is_postgres(backup) && std::filesystem::is_regular_file(backup)) {
    throw UsageError("a backup is a folder or a database; load a dump with pg_restore, and then leave BACKUP out");
  }
  if (copies_files) sqlite::back_up(backup, location);
  const bool copies_rows = !backup.empty() && !copies_files;
  const auto source = copies_rows ? open_store(backup, StoreUse::kWrite) : nullptr;
  const auto store = open_store(location, copies_rows ? StoreUse::kCreateOrWrite : StoreUse::kWrite);
  if (copies_rows) migrate_store(*source, *store, [](std::string_view, Tally) {});
  if (!store->origin().awaits_restore()) mark_as_copy(*store);

  const Restored restored = put_into_service(*store).value_or(Restored());
  if (arguments.json)
    return print_json(Json::object({{"ok", true}, {"claims", restored.claims}, {"grants", restored.grants}}));
  print_line(fmt::format("ok: restored; ended {} and {}", counted(restored.claims, "claim", "claims"),
                         counted(restored.grants, "grant", "grants")),
             Colour::kGreen);
}

}  // namespace kslate::cli
