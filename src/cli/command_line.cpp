#include "cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/address.h"
#include "base/environment.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/failures.h"

namespace kslate::cli {
namespace {

using Run = void (*)(const Arguments&);

std::string origin_fault(const std::string& origin) {
  const size_t scheme_end = origin.find("://");
  const bool valid = scheme_end != std::string::npos &&
                     origin.find_first_of("/*\" ", scheme_end + 3) == std::string::npos && is_plain_text(origin);
  return valid ? "" : "give a scheme and a host, with no path, closing slash or *";
}

/// Declares the commands, and binds their options to one Arguments.
class CommandLine {
 public:
  explicit CommandLine(const char* program) {
    in_.program = program;
    app_.require_subcommand(1);
    app_.set_version_flag("--version", fmt::format("kslate {}", product_version()));
    app_.footer("Start with `kslate init`. Client commands take their token from KSLATE_APIKEY.");
    add_common(app_);
    declare_set_up();
    declare_serve();
    declare_mcp();
    declare_upkeep();
    declare_reads();
    declare_writes();
    declare_audits();
    declare_fleet();
    declare_owners();
  }

  CLI::App& app() { return app_; }
  const Arguments& arguments() const { return in_; }
  void run() const { chosen_(in_); }

 private:
  CLI::App& command(const char* group, const char* name, const char* summary, Run action) {
    return *app_.add_subcommand(name, summary)->group(group)->callback([this, action] { chosen_ = action; });
  }

  static CLI::Option* add_file(CLI::App& to, const char* name, std::string& target, const char* help) {
    return to.add_option(name, target, help)->type_name("FILE");
  }

  void add_json(CLI::App& to) { to.add_flag("--json", in_.json, "Print JSON"); }

  void add_store(CLI::App& to) {
    to.add_option("--store", in_.store, fmt::format("A folder or a postgres:// URL (default: {})", kDefaultStore))
        ->type_name("STORE");
  }

  CLI::Option* add_server(CLI::App& to) {
    ClientCredentials& own = in_.credentials;
    add_file(to, "--token-file", own.token_file, "Holds your token (default: KSLATE_TOKEN_FILE)");
    add_file(to, "--ca", own.ca_file, "The authority of the gateway's certificate (default: KSLATE_CA)");
    add_file(to, "--cert", own.certificate_file, "Your client certificate (default: KSLATE_CERT)");
    add_file(to, "--key", own.key_file, "Its key (default: KSLATE_KEY, or the certificate's file)");
    return to.add_option("--server", in_.server, "The gateway (default: KSLATE_SERVER, or http://127.0.0.1:8080)")
        ->type_name("URL");
  }

  void add_common(CLI::App& to) {
    add_server(to);
    to.add_option("--store", in_.store, "Read this store, with no gateway")->type_name("STORE");
    add_json(to);
  }

  static void add_duration(CLI::App& to, const std::string& name, Duration& target, const char* help) {
    const auto read = [&target, name](const std::string& text) {
      target = parse_duration(text).value_or(Duration::zero());
      if (target == Duration::zero()) throw CLI::ValidationError(name, "give a duration such as 500ms, 10s or 2m");
    };
    to.add_option_function<std::string>(name, read, help)
        ->type_name("DURATION")
        ->default_str(target == Duration::zero() ? "" : format_duration(target));
  }

  static void add_number(CLI::App& to, const std::string& name, std::optional<int64_t>& target, int64_t least,
                         const char* help) {
    const auto read = [&target, name, least](const std::string& text) {
      target = parse_integer(text);
      if (!target || *target < least)
        throw CLI::ValidationError(name, fmt::format("give a whole number from {}", least));
    };
    to.add_option_function<std::string>(name, read, help)->type_name("N");
  }

  static void add_text(CLI::App& to, const std::string& name, std::optional<std::string>& target, const char* help) {
    to.add_option_function<std::string>(name, [&target](const std::string& text) { target = text; }, help);
  }

  CLI::App& on_record(const char* group, const char* name, const char* summary, Run action,
                      const char* subject = "CLASS/ID") {
    CLI::App& added = command(group, name, summary, action);
    added.add_option("RECORD", in_.record, subject)->required();
    add_common(added);
    return added;
  }

  CLI::Option* add_where(CLI::App& to) {
    return to.add_option("--where", in_.where, "A field's value, or null for unwritten; may be repeated")
        ->type_name("FIELD=VALUE")
        ->allow_extra_args(false);
  }

  void add_scope(CLI::App& to) { to.add_option("--scope", in_.scope, "A label under which reads become premises"); }

  CLI::App& write(const char* name, const char* summary, Run action) {
    CLI::App& added = on_record("Write", name, summary, action);
    added
        .add_option("--based-on", in_.based_on,
                    "A premise, with CLASS/ID/ in front for another record; may be repeated")
        ->type_name("FIELD@VERSION")
        ->allow_extra_args(false)
        ->delimiter(',');
    added.add_option("--fence", in_.fences, "A task that you must still hold")
        ->type_name("TASK@VERSION")
        ->allow_extra_args(false);
    added.add_option("--epoch", in_.epoch, "Refuse the write if the record has another epoch");
    added.add_option("--idempotency-key", in_.idempotency_key, "Makes a retry safe");
    add_scope(added);
    return added;
  }

  CLI::App& field_write(const char* name, const char* summary, Run action) {
    CLI::App& added = write(name, summary, action);
    added.add_option("FIELD", in_.field, "The field's name")->required();
    add_number(added, "--expected-version", in_.expected_version, 0,
               "The field's version as you read it; 0 if unwritten");
    return with_grounds(added);
  }

  CLI::App& with_grounds(CLI::App& added) {
    add_text(added, "--evidence", in_.evidence, "What the write rests on, in words");
    added.add_option("--invocation", in_.invocation, "What produced the write")->type_name("JSON");
    added.add_option("--cites", in_.cites, "A row that the write means; may be repeated")
        ->type_name("[STORE:]CLASS/ID@DIGEST")
        ->allow_extra_args(false);
    added.add_option("--basis", in_.basis, "A record as `kslate status` showed it; may be repeated")
        ->type_name("CLASS/ID@DIGEST")
        ->allow_extra_args(false);
    return added;
  }

  CLI::App& with_value(CLI::App& added) {
    add_text(added, "VALUE", in_.value, "Text for a string field, else JSON; - reads standard input");
    added.add_option("--file", in_.file, "Read the value from a file")->type_name("FILE")->excludes("VALUE");
    return added;
  }

  CLI::App& answering(CLI::App& added) {
    add_number(added, "--answers", in_.answers, 1, "The request that this accepts");
    return with_value(added);
  }

  void declare_set_up() {
    CLI::App& start = command("Set up", "init", "Write a starter policy and keys", init);
    start.add_option("DIR", in_.folder, "Where to put them");
    start.add_option("--template", in_.template_name, "`tasks` is a task list for the MCP agents of one machine")
        ->check(CLI::IsMember({"starter", "tasks"}))
        ->capture_default_str();
    CLI::App& new_key = command("Set up", "keygen", "Make a token, and its entry for the keys file", keygen);
    new_key.add_option("NAME", in_.name, "The identity will be apikey:NAME")->required();
    add_json(new_key);
    CLI::App& check = command("Set up", "validate", "Check a policy, and a keys file", validate);
    check.add_option("POLICY", in_.policy, "A YAML file, or a folder of them")->required();
    check.add_option("--apikeys", in_.apikeys, "A keys file to check too")->type_name("FILE");
    add_json(check);
    add_json(command("Set up", "version", "Print the version", version));
  }

  void declare_serve() {
    CLI::App& gateway = command("Operate", "serve", "Run the gateway", serve);
    gateway.add_option("--policy", in_.policy, "A YAML file or folder; without it, the stored classes")
        ->type_name("PATH");
    add_providers(gateway);
    add_tls(gateway);
    add_controller(gateway);
    gateway.add_flag("--wait-for-classes", in_.wait_for_classes, "Start even if the store has no classes yet");
    add_store(gateway);
    gateway.add_option("--listen", in_.http.listen, "Port 0 takes a free one")
        ->type_name("HOST:PORT")
        ->capture_default_str();
    gateway.add_option("--grpc-listen", in_.grpc_listen, "Serve gRPC too")->type_name("HOST:PORT");
    gateway.add_option("--allow-origin", in_.http.allowed_origins, "A web page that may call /mcp; may be repeated")
        ->type_name("SCHEME://HOST[:PORT]")
        ->delimiter(',')
        ->check(origin_fault);
    gateway.add_flag("--while-agents", in_.while_agents, "Stop once no `kslate mcp --local` uses the store");
    gateway.add_flag("--no-worker", in_.no_worker, "Do no expiry or clean-up in the background");
    add_duration(gateway, "--worker-interval", in_.worker_interval, "The worker's rest between rounds");
    add_duration(gateway, "--request-timeout", in_.http.request_timeout,
                 "How long a client may take to send or receive");
    add_duration(gateway, "--idle-timeout", in_.http.idle_timeout, "How long a quiet connection stays open");
    const CLI::Range count(1, 1'000'000);
    gateway.add_option("--max-queue", in_.max_queue, "Calls that may wait")->check(count)->capture_default_str();
    gateway.add_option("--max-connections", in_.http.max_connections, "Connections that are served")
        ->check(count)
        ->capture_default_str();
    add_log_level(gateway);
  }

  void add_log_level(CLI::App& to) {
    to.add_option("--log-level", in_.log_level, "The least that is logged")
        ->check(CLI::IsMember({"debug", "info", "warning", "error"}))
        ->capture_default_str();
  }

  void add_providers(CLI::App& to) {
    to.add_option("--identity", in_.identity, "Identity providers, in the order in which they are asked")
        ->delimiter(',')
        ->check(CLI::IsMember({"apikey", "k8s-sa", "oidc", "mtls"}))
        ->default_str("apikey");
    add_duration(to, "--identity-cache", in_.identity_cache, "How long a provider's answer stands");
    add_file(to, "--apikeys", in_.apikeys, "apikey: the keys file");
    to.add_option("--k8s-audience", in_.k8s_audience, "k8s-sa: whom tokens must be for (default: kslate)");
    to.add_option("--oidc-issuer", in_.oidc_issuers, "oidc: a trusted issuer; may be repeated")->type_name("ALIAS=URL");
    to.add_option("--oidc-audience", in_.oidc_audiences, "oidc: whom tokens may be for (default: kslate)");
    to.add_option("--oidc-claim", in_.oidc_claim, "oidc: the claim that names the caller (default: sub)");
    add_file(to, "--oidc-ca", in_.oidc_ca, "oidc: the authority of the issuers' certificates");
    add_duration(to, "--oidc-refresh", in_.oidc_refresh, "oidc: how often keys are fetched anew (default: 5m)");
    to.add_option("--public-url", in_.http.public_url, "How clients reach the gateway, for OAuth's metadata")
        ->type_name("SCHEME://HOST[:PORT]")
        ->check(origin_fault)
        ->transform(without_closing_slashes);
  }

  void add_tls(CLI::App& to) {
    CLI::Option* certificate =
        add_file(to, "--tls-cert", in_.tls_cert, "Serve TLS, with this certificate and its chain");
    certificate->needs(add_file(to, "--tls-key", in_.tls_key, "The certificate's key")->needs(certificate));
    add_file(to, "--client-ca", in_.client_ca, "mtls: the authorities of clients' certificates")->needs(certificate);
  }

  CLI::Option* add_controller(CLI::App& to) {
    CLI::Option* flag = to.add_flag("--controller", in_.controller, "Load classes from SharedContext resources");
    to.add_option("--namespace", in_.watched_namespace, "Where those are (default: this pod's own)")->needs(flag);
    add_file(to, "--kubeconfig", in_.kubeconfig, "How to reach Kubernetes from outside a pod");
    to.add_option("--service-account-dir", in_.service_account_dir, "This pod's token, ca.crt and namespace")
        ->type_name("DIR")
        ->capture_default_str();
    return flag;
  }

  void declare_mcp() {
    CLI::App& bridge = command("Operate", "mcp", "Serve MCP on standard input and output, for one agent", serve_mcp);
    CLI::Option* local = bridge.add_flag("--local", in_.local, "Use the folder's own gateway, and start it if need be");
    bridge.add_option("DIR", in_.folder, "With --local: the folder that `kslate init` wrote")->needs(local);
    add_server(bridge)->excludes(local);
  }

  void declare_upkeep() {
    CLI::App& upkeep = command("Operate", "worker", "Expire and clean up records, apart from any gateway", worker);
    add_store(upkeep);
    CLI::Option* probes =
        upkeep.add_option("--listen", in_.probe_listen, "Serve /healthz, /readyz and /metrics")->type_name("HOST:PORT");
    upkeep.add_flag("--once", in_.once, "Stop when nothing is left to do")->excludes(probes, add_controller(upkeep));
    add_log_level(upkeep);
    add_duration(upkeep, "--worker-interval", in_.worker_interval, "The rest between rounds");
    CLI::App& copy = command("Operate", "backup", "Copy an embedded store, even while a gateway writes to it", backup);
    copy.add_option("DEST", in_.folder, "A new folder, which can then be served as a store")->required();
    add_store(copy);
    CLI::App& move = command("Operate", "migrate", "Copy a store that nothing writes to, and verify the copy", migrate);
    move.add_option("--from", in_.store, "A folder or a postgres:// URL")->type_name("STORE")->required();
    move.add_option("--to", in_.target, "A new folder, or an empty database")->type_name("STORE")->required();
    add_json(move);
  }

  void declare_reads() {
    add_common(command("Read", "classes", "List the classes in which you have a role", classes));
    CLI::App& read = on_record("Read", "get", "Show a record, or one field", get);
    read.add_option("FIELD", in_.field, "Only this field");
    add_number(read, "--after", in_.after, 0, "For an append field: the entries after this version");
    add_number(read, "--limit", in_.limit, 1, "For an append field: at most this many entries");
    add_number(read, "--at", in_.at, 1, "The record as it stood at this record version");
    read.get_option("--at")->excludes("FIELD");
    add_scope(read);
    CLI::App& go_on = on_record("Read", "resume", "Show a role's checkpoint, and what has changed since", resume);
    go_on.add_option("--role", in_.role, "Needed if you have several");
    add_scope(go_on);
    on_record("Read", "archive", "Show an expired record as it last stood", archive)
        .add_option("--epoch", in_.epoch, "Which life of the record (default: the latest)");
  }

  void declare_writes() {
    answering(field_write("put", "Set a field", put));
    answering(field_write("append", "Add an entry to a field", append));
    CLI::App& take = field_write("claim", "Take a task, or renew its lease", claim);
    add_number(take, "--lease-seconds", in_.lease_seconds, 0, "The field's lease by default");
    take.add_flag("--renew", in_.renew, "Extend your lease and keep the version");
    take.add_flag("--next", in_.next, "Give a CLASS in place of RECORD, and take its next free task");
    add_where(take)->needs("--next");
    add_number(take, "--wait-seconds", in_.wait_seconds, 0, "How long to wait for work, up to 60");
    take.get_option("--wait-seconds")->needs("--next");
    CLI::App& give_up = field_write("release", "Give up a task", release);
    give_up.add_flag("--done", in_.done, "The task is finished");
    for (CLI::App* added : {&take, &give_up}) {
      added->add_option("--instance", in_.instance, "Tells apart holders that share an identity");
    }
    CLI::App& save = write("checkpoint", "Save a role's context", checkpoint);
    save.add_option("FILE", in_.file, "A JSON object; - reads standard input")->required();
    save.add_option("--role", in_.role, "Needed if you have several");
    add_number(save, "--record-version", in_.record_version, 0, "How far you had read (default: now)");
  }

  void declare_audits() {
    CLI::App& rows =
        on_record("Audit", "history", "List writes and refusals, newest first", history, "CLASS/ID, or a whole CLASS");
    rows.add_option("--since", in_.since, "For a class: an RFC 3339 time, or how long ago, as in 2h");
    rows.add_option("--field", in_.field, "Only this field's");
    rows.add_option("--author", in_.author, "Only this identity's");
    rows.add_option("--outcome", in_.outcome, "APPLIED, refused, or an error code");
    CLI::App& who = on_record("Audit", "blame", "Show who set a field, on what basis, and what that refused", blame);
    who.add_option("FIELD", in_.field, "The field's name")->required();
    for (CLI::App* added : {&rows, &who}) add_number(*added, "--limit", in_.limit, 1, "At most this many rows");

    CLI::App& lines = on_record("Audit", "export", "Print a record's rows as JSON Lines", export_rows);
    CLI::App& check = command("Audit", "verify", "Check a record, an export, or the whole store", verify);
    check.add_option("RECORD", in_.record, "CLASS/ID");
    check.add_option("--file", in_.file, "An export; - reads standard input")->type_name("FILE")->excludes("RECORD");
    check.add_option("--expect", in_.expect, "A digest, as from a receipt, that the chain must hold")
        ->type_name("DIGEST");
    add_common(check);
    check.add_option("--with", in_.with, "Another store that rows cite; may be repeated")
        ->type_name("NAME=DIR_OR_URL")
        ->allow_extra_args(false);
    CLI::App& name = command("Audit", "digest", "Print the digest of a JSON document's canonical form", digest);
    name.add_option("FILE", in_.file, "Standard input by default");
    add_json(name);
    for (CLI::App* added : {&lines, &check}) added->add_option("--epoch", in_.epoch, "An archived life of the record");
  }

  void declare_fleet() {
    CLI::App& records = command("Read", "ls", "List a class's records, oldest first", list);
    records.add_option("CLASS", in_.record, "The class's name")->required();
    add_where(records);
    CLI::Option* task = records.add_option("--task", in_.field, "A task field");
    task->needs(records.add_option("--state", in_.state, "free, held, lapsed, done or parked")->needs(task));
    add_number(records, "--limit", in_.limit, 1, "At most this many records");
    add_common(records);

    CLI::App& feed = on_record("Read", "watch", "Print rows as they are written", watch, "CLASS, or CLASS/ID");
    feed.add_option("--cursor", in_.cursor, "Go on after this cursor, or from `start` (default: now)");
    add_number(feed, "--limit", in_.limit, 1, "Stop after this many rows");

    for (CLI::App* added : {&on_record("Audit", "impact", "Show the writes that rested on a version", impact),
                            &on_record("Audit", "why", "Show what a version rested on", why)}) {
      added->add_option("FIELD", in_.field, "FIELD@VERSION, or FIELD for its current version")->required();
    }
    CLI::App& erase = on_record("Audit", "redact", "Erase the value and evidence of one row, for good", redact);
    add_number(erase, "SEQ,--seq", in_.seq, 1, "The row, as `history --json` numbers it");
    erase.get_option("--seq")->required();
    add_text(erase, "--evidence", in_.evidence, "Why; do not repeat the secret");
    erase.add_option("--epoch", in_.epoch, "An archived life of the record");
  }

  void declare_owners() {
    add_scope(on_record("Read", "status", "Show a record, the state of its sources, and its basis", status));
    CLI::App& open = on_record("Read", "requests", "List a class's open requests, or show one", requests,
                               "CLASS, or CLASS/ID with SEQ");
    add_number(open, "SEQ", in_.request, 1, "The request");
    add_number(open, "--wait-seconds", in_.wait_seconds, 0, "How long to wait for its answer, up to 60");
    open.get_option("--wait-seconds")->needs("SEQ");
    add_number(open, "--limit", in_.limit, 1, "At most this many requests");

    CLI::App& ask = write("request", "Ask a field's writers to give it a value", request);
    ask.add_option("FIELD", in_.field, "The field's name")->required();
    with_value(with_grounds(ask));
    CLI::App& refuse = with_grounds(write("decline", "Turn a request down", decline));
    add_number(refuse, "SEQ", in_.request, 1, "The request");
    refuse.get_option("SEQ")->required();

    CLI::App& allow = answering(field_write("grant", "Allow one identity one action, once", grant));
    allow.add_option("--to", in_.to, "Who may spend it")->type_name("IDENTITY")->required();
    add_number(allow, "--expires-seconds", in_.expires_seconds, 1, "How long it stays good");
    allow.get_option("--expires-seconds")->required();
    with_value(field_write("spend", "Use a grant up, before doing its action", spend));
    field_write("revoke", "Withdraw a grant that is unspent", revoke);
  }

  static Arguments defaults() {
    Arguments arguments;
    if (const std::string server = environment("KSLATE_SERVER"); !server.empty()) arguments.server = server;
    arguments.credentials = credentials_from_environment();
    return arguments;
  }

  Arguments in_ = defaults();
  Run chosen_ = nullptr;
  CLI::App app_{"kslate: the shared record for fleets of AI agents", "kslate"};
};

}  // namespace

int run(int argc, char** argv) {
  CommandLine line(argv[0]);
  return reporting_failures("kslate", line.arguments().json, [&] {
    try {
      line.app().parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return line.app().exit(error);
      if (argc == 1) fmt::print(stderr, "{}", line.app().help());
      const auto unknown = line.app().remaining();
      throw UsageError(usage_complaint(error.what(), unknown.empty() ? "" : unknown.front()));
    }
    line.run();
    return 0;
  });
}

}  // namespace kslate::cli
