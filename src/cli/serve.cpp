// `kslate serve`: turns its flags into a gateway's settings.

#include <fmt/format.h>

#include "agents/project/signing_folder.h"
#include "base/address.h"
#include "base/text.h"
#include "cli/operating.h"
#include "log/log.h"
#include "server/server.h"
#include "server/stores.h"

namespace kslate::cli {
namespace {

constexpr const char* kDefaultAudience = "kslate";
constexpr Duration kDefaultKeyRefresh = std::chrono::minutes(5);
constexpr int kLargestLimit = 1'000'000;

std::string origin_fault(const std::string& origin) {
  const size_t scheme_end = origin.find("://");
  const bool valid = scheme_end != std::string::npos &&
                     origin.find_first_of("/*\" ", scheme_end + 3) == std::string::npos && is_plain_text(origin);
  return valid ? "" : "give a scheme and a host, with no path, closing slash or *";
}

/// RFC 6749 allows printable ASCII but for spaces, quotes and backslashes.
std::string oauth_scope_fault(const std::string& scope) {
  const auto fits = [](char letter) { return letter > ' ' && letter <= '~' && letter != '"' && letter != '\\'; };
  return !scope.empty() && std::ranges::all_of(scope, fits) ? "" : "give one scope at a time, with no space or quote";
}

Arguments identity_arguments(const server::AuthenticationSettings& usual) {
  return {{.name = "--identity",
           .help = "Identity providers, in the order in which they are asked",
           .kind = Argument::kMany,
           .default_value = usual.providers.front(),
           .choices = {"apikey", "k8s-sa", "oidc", "mtls"},
           .splits_at_commas = true},
          duration_argument("--identity-cache", "How long a provider's answer stands", usual.cache_lifetime),
          file_argument("--apikeys", "apikey: the keys file"),
          {"--k8s-audience", "k8s-sa: whom tokens must be for (default: kslate)", Argument::kOptional},
          {"--oidc-issuer", "oidc: a trusted issuer; may be repeated", Argument::kMany, "ALIAS=URL"},
          {"--oidc-audience", "oidc: whom tokens may be for (default: kslate)", Argument::kMany},
          {"--oidc-claim", "oidc: the claim that names the caller (default: sub)", Argument::kOptional},
          {.name = "--oidc-scope",
           .help = "oidc: a scope that MCP hosts should ask for; may be repeated",
           .kind = Argument::kMany,
           .fault = oauth_scope_fault},
          file_argument("--oidc-ca", "oidc: the authority of the issuers' certificates"),
          duration_argument("--oidc-refresh", "oidc: how often keys are fetched anew (default: 5m)"),
          {.name = "--public-url",
           .help = "How clients reach the gateway, for OAuth's metadata",
           .kind = Argument::kOptional,
           .value_name = "SCHEME://HOST[:PORT]",
           .fault = [](const std::string& url) { return origin_fault(without_closing_slashes(url)); }},
          needing("--tls-key", file_argument("--tls-cert", "Serve TLS, with this certificate and its chain")),
          needing("--tls-cert", file_argument("--tls-key", "The certificate's key")),
          needing("--tls-cert", file_argument("--client-ca", "mtls: the authorities of clients' certificates"))};
}

Arguments limit_arguments(const server::GatewaySettings& usual) {
  const auto limit = [](std::string_view name, size_t default_value, int least, std::string_view help) {
    return Argument{
        name, help, Argument::kOptional, "UINT", std::to_string(default_value), {}, {{least, kLargestLimit}}};
  };
  return {duration_argument("--request-timeout", "How long a client may take to send or receive",
                            usual.http.request_timeout),
          duration_argument("--idle-timeout", "How long a quiet connection stays open", usual.http.idle_timeout),
          limit("--max-queue", usual.max_queue, 1, "Calls that may wait"),
          limit("--max-connections", usual.http.max_connections, 1, "Connections, and gRPC calls, that are served"),
          limit("--rate-limit", usual.rates.calls_per_second, 0, "Calls a second for each identity; 0 for no limit"),
          limit("--denial-limit", usual.rates.denials_per_minute, 0,
                "SCOPE_DENIED and WEAK_IDENTITY rows a minute for each identity; 0 for no limit"),
          limit("--read-quota", usual.rates.read_mebibytes_per_day, 0,
                "MiB a day that each identity's labelled reads may store; 0 for no limit")};
}

Arguments serve_arguments() {
  const server::GatewaySettings usual;
  const Arguments own{
      {"--wait-for-classes", "Start even if the store has no classes yet", Argument::kFlag},
      store_argument(),
      file_argument("--signing-key", "Signs heads (default: kslate-signing/private.key beside the keys file)"),
      {"--listen", "Port 0 takes a free one", Argument::kOptional, "HOST:PORT", usual.http.listen},
      {"--grpc-listen", "Serve gRPC too", Argument::kOptional, "HOST:PORT"},
      {.name = "--allow-origin",
       .help = "A web page that may call /mcp; may be repeated",
       .kind = Argument::kMany,
       .value_name = "SCHEME://HOST[:PORT]",
       .fault = origin_fault,
       .splits_at_commas = true},
      {"--while-agents", "Stop once no `kslate mcp --local` uses the store", Argument::kFlag},
      {"--no-worker", "Do no expiry or clean-up in the background", Argument::kFlag},
      duration_argument("--worker-interval", "The worker's rest between rounds", usual.worker.interval)};
  return Arguments{{"--policy", "A YAML file or folder; without it, the stored classes", Argument::kOptional, "PATH"}} +
         identity_arguments(usual.authentication) + kube_arguments() + own + limit_arguments(usual) +
         Arguments{log_level_argument()};
}

void check_providers(const Input& input) {
  struct Flag {
    const char* name;
    const char* provider;
    bool needed = false;
  };
  const std::vector<std::string>& providers = input.all("--identity");
  for (const Flag& flag : {Flag{"--apikeys", "apikey", true},
                           {"--oidc-issuer", "oidc", true},
                           {"--client-ca", "mtls", true},
                           {"--k8s-audience", "k8s-sa"},
                           {"--oidc-audience", "oidc"},
                           {"--oidc-scope", "oidc"},
                           {"--oidc-claim", "oidc"},
                           {"--oidc-ca", "oidc"},
                           {"--oidc-refresh", "oidc"}}) {
    const bool given = !input.text(flag.name).empty();
    const bool listed = std::ranges::count(providers, flag.provider) > 0;
    if (given && !listed) throw UsageError(fmt::format("{} needs {} in --identity", flag.name, flag.provider));
    if (listed && flag.needed && !given)
      throw UsageError(fmt::format("the identity provider {} needs {}", flag.provider, flag.name));
  }
  if (std::set(providers.begin(), providers.end()).size() < providers.size())
    throw UsageError("--identity lists a provider twice");
  if (!input.text("--kubeconfig").empty() && !input.has("--controller") && std::ranges::count(providers, "k8s-sa") == 0)
    throw UsageError("--kubeconfig needs k8s-sa in --identity, or --controller");
}

/// An empty value counts as none, as a template that fills in flags may leave one.
std::string text_or(const Input& input, std::string_view name, const char* otherwise) {
  return input.text(name).empty() ? otherwise : input.text(name);
}

OidcSettings oidc_settings(const Input& input, const std::string& public_url) {
  OidcSettings settings{.audiences = input.has("--oidc-audience") ? input.all("--oidc-audience")
                                                                  : std::vector<std::string>{kDefaultAudience},
                        .claim = text_or(input, "--oidc-claim", "sub"),
                        .ca_file = input.text("--oidc-ca"),
                        .refresh = input.has("--oidc-refresh") ? input.duration("--oidc-refresh") : kDefaultKeyRefresh};
  std::set<std::string> aliases;
  for (const std::string& issuer : input.all("--oidc-issuer")) {
    const std::string alias = issuer.substr(0, issuer.find('='));
    const std::string url = issuer.substr(std::min(alias.size() + 1, issuer.size()));
    if (!is_name(alias) || !is_plain_text(url) || !is_safe_for_keys(url))
      throw UsageError("give --oidc-issuer as ALIAS=https://HOST[/PATH]; http is for loopback only");
    if (!aliases.insert(alias).second || !settings.aliases.emplace(url, alias).second)
      throw UsageError("each --oidc-issuer needs an alias and a URL of its own");
  }
  // MCP clients ask for a token whose audience is the resource that the metadata names.
  if (!public_url.empty())
    settings.audiences.insert(settings.audiences.end(), {public_url, public_url + "/", public_url + "/mcp"});
  return settings;
}

std::string signing_key_of(const Input& input) {
  if (!input.text("--signing-key").empty() || input.text("--apikeys").empty()) return input.text("--signing-key");
  return std::filesystem::path(input.text("--apikeys")).parent_path() / agents::kSigningFolder /
         agents::kPrivateKeyFile;
}

void serve(const Input& input) {
  set_log_level(input.text("--log-level"));
  check_providers(input);
  const auto limit = [&](std::string_view name) { return static_cast<size_t>(*input.count(name)); };
  const std::string public_url = without_closing_slashes(input.text("--public-url"));
  server::GatewaySettings settings{
      .worker = worker_settings(input),
      .runs_worker = !input.has("--no-worker"),
      .policy = input.text("--policy"),
      .waits_for_classes = input.has("--wait-for-classes"),
      .authentication = {.providers = input.all("--identity"),
                         .cache_lifetime = input.duration("--identity-cache"),
                         .keys_file = input.text("--apikeys"),
                         .service_account_audience = text_or(input, "--k8s-audience", kDefaultAudience),
                         .oidc = oidc_settings(input, public_url),
                         .client_authorities_file = input.text("--client-ca"),
                         .certificate_file = input.text("--tls-cert"),
                         .key_file = input.text("--tls-key")},
      .signing_key = signing_key_of(input),
      .requires_signing_key = !input.text("--signing-key").empty(),
      .http = {.listen = input.text("--listen"),
               .request_timeout = input.duration("--request-timeout"),
               .idle_timeout = input.duration("--idle-timeout"),
               .max_connections = limit("--max-connections"),
               .allowed_origins = input.all("--allow-origin"),
               .oauth_scopes = input.all("--oidc-scope"),
               .public_url = public_url},
      .grpc_listen = input.text("--grpc-listen"),
      .while_agents = input.has("--while-agents"),
      .max_queue = limit("--max-queue"),
      .rates = {limit("--rate-limit"), limit("--denial-limit"), limit("--read-quota")}};
  for (const auto& [url, alias] : settings.authentication.oidc.aliases) settings.http.issuers.push_back(url);
  if (settings.while_agents && server::is_postgres(settings.worker.store))
    throw UsageError("--while-agents needs an embedded store");
  server::serve(settings);
}

}  // namespace

void add_serve_command(Commands& commands) {
  commands.push_back({"Operate", "serve", "Run the gateway", serve_arguments(), serve});
}

}  // namespace kslate::cli
