#include <fmt/format.h>

#include "base/address.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/declarer.h"

namespace kslate::cli {
namespace {

std::string origin_fault(const std::string& origin) {
  const size_t scheme_end = origin.find("://");
  const bool valid = scheme_end != std::string::npos &&
                     origin.find_first_of("/*\" ", scheme_end + 3) == std::string::npos && is_plain_text(origin);
  return valid ? "" : "give a scheme and a host, with no path, closing slash or *";
}

/// RFC 6749 allows printable ASCII but for spaces, quotes and backslashes.
std::string scope_fault(const std::string& scope) {
  const auto fits = [](char letter) { return letter > ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
  return !scope.empty() && std::ranges::all_of(scope, fits) ? "" : "give one scope at a time, with no space or quote";
}

class OperatorCommands : Declarer {
 public:
  explicit OperatorCommands(const Declarer& declarer) : Declarer(declarer) {}

  void declare() {
    declare_set_up();
    declare_serve();
    declare_mcp();
    declare_upkeep();
  }

 private:
  void add_store(CLI::App& to) {
    to.add_option("--store", in_.store, fmt::format("A folder or a postgres:// URL (default: {})", kDefaultStore))
        ->type_name("STORE");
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
    add_limits(gateway);
    add_log_level(gateway);
  }

  void add_limits(CLI::App& to) {
    add_duration(to, "--request-timeout", in_.http.request_timeout, "How long a client may take to send or receive");
    add_duration(to, "--idle-timeout", in_.http.idle_timeout, "How long a quiet connection stays open");
    const auto add_count = [&](const char* name, size_t& target, int least, const char* help) {
      to.add_option(name, target, help)->check(CLI::Range(least, 1'000'000))->capture_default_str();
    };
    add_count("--max-queue", in_.max_queue, 1, "Calls that may wait");
    add_count("--max-connections", in_.http.max_connections, 1, "Connections, and gRPC calls, that are served");
    add_count("--rate-limit", in_.rates.calls_per_second, 0, "Calls a second for each identity; 0 for no limit");
    add_count("--denial-limit", in_.rates.denials_per_minute, 0,
              "SCOPE_DENIED and WEAK_IDENTITY rows a minute for each identity; 0 for no limit");
    add_count("--read-quota", in_.rates.read_mebibytes_per_day, 0,
              "MiB a day that each identity's labelled reads may store; 0 for no limit");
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
    to.add_option("--oidc-scope", in_.http.oauth_scopes, "oidc: a scope that MCP hosts should ask for; may be repeated")
        ->check(scope_fault);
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
    copy.add_option("DEST", in_.folder, "A new folder")->required();
    add_store(copy);

    CLI::App& back = command("Operate", "restore", "Put a backup into service, ending its claims and grants", restore);
    back.add_option("BACKUP", in_.backup,
                    "Copied into the store, which must be new; leave it out if it is already in place");
    add_store(back);
    add_json(back);
    CLI::App& move = command("Operate", "migrate", "Copy a store that nothing writes to, and verify the copy", migrate);
    move.add_option("--from", in_.store, "A folder or a postgres:// URL")->type_name("STORE")->required();
    move.add_option("--to", in_.target, "A new folder, or an empty database")->type_name("STORE")->required();
    add_json(move);
  }

  Arguments& in_ = arguments();
};

}  // namespace

void declare_operator_commands(const Declarer& declarer) { OperatorCommands(declarer).declare(); }

}  // namespace kslate::cli
