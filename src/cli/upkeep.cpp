// The commands that work on a store with no gateway: the worker, backups and migration.

#include <fmt/format.h>

#include "agents/project/project.h"
#include "cli/operating.h"
#include "engine/upkeep/migrate.h"
#include "log/log.h"
#include "server/server.h"
#include "server/stores.h"
#include "store/sqlite/layout.h"

namespace kslate::cli {
namespace {

using server::is_postgres;
using server::open_store;
using server::StoreUse;

constexpr std::chrono::seconds kProgressInterval{1};

void worker(const Input& input) {
  set_log_level(input.text("--log-level"));
  if (input.has("--once")) return server::run_worker_once(store_to_run(input));
  server::run_worker(worker_settings(input), input.text("--listen"));
}

void migrate(const Input& input) {
  const auto from = open_store(input.text("--from"), StoreUse::kWrite);
  const auto to = open_store(input.text("--to"), StoreUse::kCreateOrWrite);
  const auto in_words = [](Tally tally) {
    return fmt::format("{}, {}", counted(tally.chains, "chain", "chains"), counted(tally.rows, "row", "rows"));
  };
  std::chrono::steady_clock::time_point next_report;
  const Tally total = migrate_store(*from, *to, [&](std::string_view stage, Tally so_far) {
    if (std::chrono::steady_clock::now() < next_report) return;
    next_report = std::chrono::steady_clock::now() + kProgressInterval;
    fmt::print(stderr, "{} {}\n", stage, in_words(so_far));
  });
  if (input.wants_json())
    return print_json(Json::object({{"ok", true}, {"chains", total.chains}, {"rows", total.rows}}));
  print_line(fmt::format("ok: copied and verified {}", in_words(total)), Colour::kGreen);
}

void backup(const Input& input) {
  std::string store = store_to_run(input);
  const auto project =
      store == agents::kDefaultStore && !std::filesystem::exists(store) ? agents::Project::find(".") : std::nullopt;
  if (project) store = (project->home() / store).lexically_normal();
  const std::string folder = input.text("DEST");
  if (is_postgres(store) || is_postgres(folder))
    throw std::runtime_error(
        "backup copies an embedded store to a folder; for PostgreSQL use pg_dump, or kslate migrate");
  sqlite::back_up(store, folder);
  shield_from_git(folder);
  print_line(fmt::format("Copied {} to {}.", store, folder));
}

void restore(const Input& input) {
  set_log_level("warning");
  const std::string location = store_to_run(input);
  const std::string backup = input.text("BACKUP");
  const bool copies_files = !backup.empty() && !is_postgres(backup) && !is_postgres(location);
  if (!backup.empty() && !is_postgres(backup) && std::filesystem::is_regular_file(backup))
    throw UsageError("a backup is a folder or a database; load a dump with pg_restore, and then leave BACKUP out");
  if (copies_files) sqlite::back_up(backup, location);
  const bool copies_rows = !backup.empty() && !copies_files;
  const auto source = copies_rows ? open_store(backup, StoreUse::kWrite) : nullptr;
  const auto store = open_store(location, copies_rows ? StoreUse::kCreateOrWrite : StoreUse::kWrite);
  if (copies_rows) migrate_store(*source, *store, [](std::string_view, Tally) {});
  if (!store->origin().awaits_restore()) mark_as_copy(*store);

  const Restored restored = server::put_into_service(*store).value_or(Restored());
  if (input.wants_json())
    return print_json(Json::object({{"ok", true}, {"claims", restored.claims}, {"grants", restored.grants}}));
  print_line(fmt::format("ok: restored; ended {} and {}", counted(restored.claims, "claim", "claims"),
                         counted(restored.grants, "grant", "grants")),
             Colour::kGreen);
}

}  // namespace

void add_upkeep_commands(Commands& commands) {
  const Arguments how_long{
      store_argument(),
      {"--listen", "Serve /healthz, /readyz and /metrics", Argument::kOptional, "HOST:PORT"},
      excluding("--listen", excluding("--controller", {"--once", "Stop when nothing is left to do", Argument::kFlag}))};
  const Argument interval =
      duration_argument("--worker-interval", "The rest between rounds", server::WorkerSettings().interval);
  commands.push_back({"Operate", "worker", "Expire and clean up records, apart from any gateway",
                      how_long + kube_arguments() + Arguments{log_level_argument(), interval}, worker});
  commands.push_back({"Operate",
                      "backup",
                      "Copy an embedded store, even while a gateway writes to it",
                      {{"DEST", "A new folder"}, store_argument()},
                      backup});
  commands.push_back({"Operate",
                      "restore",
                      "Put a backup into service, ending its claims and grants",
                      {{"BACKUP", "Copied into the store, which must be new; leave it out if it is already in place",
                        Argument::kOptional},
                       store_argument(),
                       kJson},
                      restore});
  commands.push_back({"Operate",
                      "migrate",
                      "Copy a store that nothing writes to, and verify the copy",
                      {{"--from", "A folder or a postgres:// URL", Argument::kRequired, "STORE"},
                       {"--to", "A new folder, or an empty database", Argument::kRequired, "STORE"},
                       kJson},
                      migrate});
}

}  // namespace kslate::cli
