#pragma once

#include <string>

#include "net/http.h"

namespace kslate::kube {

/// A credential that stands in the configuration, or in a file that may be replaced.
struct Secret {
  std::string text;
  std::string path;
};

/// Where an API server is, and how to prove who is calling.
struct Cluster {
  std::string server;
  std::string own_namespace = "default";
  Secret authorities;
  Secret certificate;
  Secret key;
  Secret token;
  bool verifies_server = true;

  /// A request to the API server, with the credentials freshly read from their files.
  net::Request request(std::string method, const std::string& path) const;
};

inline constexpr const char* kServiceAccountFolder = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The kubeconfig's current context or, with no kubeconfig, the cluster that this pod runs in. Throws ConfigError.
Cluster find_cluster(const std::string& kubeconfig, const std::string& service_account_folder);

/// Describes an unexpected response, in the API server's own words.
std::string complaint_of(const net::Response& response);

}  // namespace kslate::kube
