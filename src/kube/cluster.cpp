#include "kube/cluster.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "base/address.h"
#include "base/environment.h"
#include "base/text.h"
#include "net/pem.h"
#include "policy/node.h"

namespace kslate::kube {
namespace {

namespace fs = std::filesystem;

constexpr size_t kComplaintBytes = 512;

std::string pem_of(const Secret& secret) { return secret.path.empty() ? secret.text : net::read_pem_file(secret.path); }

/// Finds the item with that name in the kubeconfig's list of `kind`s, and returns its `kind` member.
const Node& named(const Node& config, const std::string& kind, const Node& name) {
  for (const Node& entry : config.at(kind + "s").items()) {
    if (entry.at("name").text() == name.text()) return entry.at(kind);
  }
  name.fail(fmt::format("there is no {} named {}", kind, in_quotes(name.text())));
}

Secret read_pem_setting(const Node& parent, const std::string& key, const fs::path& folder) {
  Secret secret;
  if (const Node* data = parent.find(key + "-data")) {
    if (!absl::Base64Unescape(data->text(), &secret.text)) data->fail(key + "-data is not base64");
  } else if (const Node* path = parent.find(key)) {
    secret.path = folder / path->text();
  }
  return secret;
}

void read_user(const Node& user, const fs::path& folder, Cluster& cluster) {
  // Ignoring one of these would call as somebody else, or as nobody.
  for (const char* key : {"exec", "auth-provider", "username", "as"}) {
    if (const Node* found = user.find(key)) {
      found->fail(
          fmt::format("'{}' is not supported; give the user a token, a tokenFile or a client certificate", key));
    }
  }
  cluster.certificate = read_pem_setting(user, "client-certificate", folder);
  cluster.key = read_pem_setting(user, "client-key", folder);
  if (const Node* token = user.find("token")) cluster.token.text = token->text();
  if (const Node* file = user.find("tokenFile")) cluster.token.path = folder / file->text();
}

Cluster from_kubeconfig(const fs::path& path) {
  if (fs::is_directory(path)) throw ConfigError(path.string() + " is a folder; name a kubeconfig file");
  const std::vector<Node> documents = parse_yaml(read_source(path));
  if (documents.empty()) throw ConfigError(path.string() + ":1: the kubeconfig is empty");
  const Node& config = documents.front();
  const Node& context = named(config, "context", config.at("current-context"));
  const Node& place = named(config, "cluster", context.at("cluster"));
  const fs::path folder = fs::absolute(path).parent_path();
  Cluster cluster{.server = without_closing_slashes(place.at("server").text()),
                  .authorities = read_pem_setting(place, "certificate-authority", folder)};
  if (!cluster.server.starts_with("https://") && !net::is_loopback(cluster.server)) {
    place.at("server").fail("the server must be an https:// URL, since callers' tokens are sent to it");
  }
  if (const Node* skip = place.find("insecure-skip-tls-verify")) cluster.verifies_server = !skip->flag();
  const Node* name = context.find("namespace");
  if (name != nullptr && !name->text().empty()) cluster.own_namespace = name->text();
  const Node* user = context.find("user");
  if (user != nullptr && !user->text().empty()) read_user(named(config, "user", *user), folder, cluster);
  return cluster;
}

Cluster from_pod(const fs::path& folder) {
  const std::string host = environment("KUBERNETES_SERVICE_HOST");
  const auto port = parse_integer(environment("KUBERNETES_SERVICE_PORT"));
  if (host.empty() || !port) {
    throw ConfigError("this is no pod, since KUBERNETES_SERVICE_HOST and _PORT are not set; give --kubeconfig");
  }
  return {.server = "https://" + Address{host, static_cast<int>(*port)}.text(),
          .own_namespace = net::read_token(folder / "namespace"),
          .authorities = {.path = folder / "ca.crt"},
          .token = {.path = folder / "token"}};
}

}  // namespace

net::Request Cluster::request(std::string method, const std::string& path) const {
  return {.method = std::move(method),
          .url = server + path,
          .headers = {{"Authorization", net::bearer(token.path.empty() ? token.text : net::read_token(token.path))},
                      {"Accept", "application/json"},
                      {"User-Agent", "kslate"}},
          .tls = {pem_of(authorities), pem_of(certificate), pem_of(key), verifies_server}};
}

Cluster find_cluster(const std::string& kubeconfig, const std::string& service_account_folder) {
  Cluster cluster = kubeconfig.empty() ? from_pod(service_account_folder) : from_kubeconfig(kubeconfig);
  // Reads the credentials' files now, so that a missing one fails the start and not the first call.
  cluster.request("GET", "/");
  return cluster;
}

std::string complaint_of(const net::Response& response) {
  std::string message;
  try {
    message = ": " + printable(utf8_prefix(parse_json(response.body).text("message"), kComplaintBytes));
  } catch (const JsonError&) {  // NOLINT(bugprone-empty-catch): a proxy's page says no more than its status.
  }
  return fmt::format("the API server answered HTTP {}{}", response.status, message);
}

}  // namespace kslate::kube
