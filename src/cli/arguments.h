#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/time.h"
#include "cli/usage_error.h"
#include "client/client.h"
#include "gateway/http/server.h"
#include "kube/cluster.h"

namespace kslate::cli {

inline constexpr const char* kDefaultStore = "./kslate-data";
inline constexpr const char* kPolicyFile = "policy.yaml";
inline constexpr const char* kKeysFile = "keys.yaml";

/// Everything that a command line can say. Each command takes its own few.
struct Arguments {
  /// How the program was called, for printing commands to try.
  std::string program;
  std::string server = "http://127.0.0.1:8080";
  ClientCredentials credentials;
  std::string store;
  bool json = false;

  std::string record;
  std::string field;
  std::optional<std::string> value;
  std::string file;
  std::optional<int64_t> expected_version;
  std::optional<std::string> evidence;
  std::vector<std::string> based_on;
  std::vector<std::string> fences;
  std::string invocation;
  std::string epoch;
  std::string scope;
  std::string idempotency_key;
  std::optional<int64_t> lease_seconds;
  bool renew = false;
  std::string instance;
  std::string role;
  std::optional<int64_t> record_version;

  bool done = false;
  bool next = false;
  std::vector<std::string> where;
  std::optional<int64_t> wait_seconds;
  std::string state;
  std::string cursor;
  std::optional<int64_t> at;
  std::optional<int64_t> seq;

  std::vector<std::string> cites;
  std::vector<std::string> basis;
  std::optional<int64_t> answers;
  std::optional<int64_t> request;
  std::string to;
  std::optional<int64_t> expires_seconds;
  std::vector<std::string> with;

  std::string since;
  std::string author;
  std::string outcome;
  std::optional<int64_t> limit;
  std::optional<int64_t> after;
  std::string expect;

  std::string name;
  std::string folder = ".";
  std::string target;
  std::string backup;
  std::string template_name = "starter";
  bool local = false;
  std::string policy;
  std::string apikeys;

  http::Options http;
  std::string grpc_listen;
  bool while_agents = false;
  size_t max_queue = Engine::kDefaultQueue;
  Rates rates{.denials_per_minute = 1000, .read_mebibytes_per_day = 64};
  bool no_worker = false;
  bool once = false;
  Duration worker_interval = std::chrono::seconds(1);
  std::string log_level = "info";

  std::vector<std::string> identity{"apikey"};
  Duration identity_cache = std::chrono::seconds(10);
  std::string k8s_audience;
  std::vector<std::string> oidc_issuers;
  std::vector<std::string> oidc_audiences;
  std::string oidc_claim;
  std::string oidc_ca;
  Duration oidc_refresh{};
  std::string tls_cert;
  std::string tls_key;
  std::string client_ca;

  bool controller = false;
  bool wait_for_classes = false;
  std::string watched_namespace;
  std::string kubeconfig;
  std::string service_account_dir = kube::kServiceAccountFolder;
  std::string probe_listen;

  std::string store_or_default() const { return store.empty() ? kDefaultStore : store; }
  kube::Cluster cluster() const { return kube::find_cluster(kubeconfig, service_account_dir); }
};

}  // namespace kslate::cli
