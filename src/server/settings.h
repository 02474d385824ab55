#pragma once

#include "engine/engine.h"
#include "gateway/http/server.h"
#include "identity/oidc.h"
#include "kube/cluster.h"

namespace kslate::server {

/// How to reach Kubernetes, and whether to load classes from it.
struct KubeSettings {
  bool runs_controller = false;
  /// Empty for the pod's own namespace.
  std::string watched_namespace;
  std::string kubeconfig;
  std::string service_account_folder = kube::kServiceAccountFolder;

  kube::Cluster cluster() const { return kube::find_cluster(kubeconfig, service_account_folder); }
};

/// The identity providers and TLS. Each provider's members matter only if it is among `providers`.
struct AuthenticationSettings {
  /// The providers' names, in the order in which they are asked.
  std::vector<std::string> providers{"apikey"};
  Duration cache_lifetime = std::chrono::seconds(10);
  std::string keys_file;
  std::string service_account_audience;
  OidcSettings oidc;
  std::string client_authorities_file;
  /// Empty for plain HTTP.
  std::string certificate_file;
  std::string key_file;
};

struct WorkerSettings {
  /// A folder or a PostgreSQL URL.
  std::string store;
  Duration interval = std::chrono::seconds(1);
  KubeSettings kube;
};

struct GatewaySettings {
  WorkerSettings worker;
  bool runs_worker = true;
  /// A file or a folder; empty to use the stored classes.
  std::string policy;
  bool waits_for_classes = false;
  AuthenticationSettings authentication;
  /// The file of the keys that sign heads; empty for none.
  std::string signing_key;
  /// Whether it is a fault for that file to be missing.
  bool requires_signing_key = false;
  http::Options http;
  /// Empty for no gRPC.
  std::string grpc_listen;
  /// Stop once no agent uses the store.
  bool while_agents = false;
  size_t max_queue = Engine::kDefaultQueue;
  Rates rates{.denials_per_minute = 1000, .read_mebibytes_per_day = 64};
};

}  // namespace kslate::server
