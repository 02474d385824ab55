#include "cli/operating.h"

#include "agents/project/local_gateway.h"
#include "base/environment.h"

namespace kslate::cli {

Argument store_argument() {
  static const std::string help =
      std::string("A folder or a postgres:// URL (default: KSLATE_STORE, or ") + agents::kDefaultStore + ")";
  return {"--store", help, Argument::kOptional, "STORE"};
}

Argument log_level_argument() {
  return {.name = "--log-level",
          .help = "The least that is logged",
          .kind = Argument::kOptional,
          .default_value = "info",
          .choices = {"debug", "info", "warning", "error"}};
}

Arguments kube_arguments() {
  return {{"--controller", "Load classes from SharedContext resources", Argument::kFlag},
          needing("--controller", {"--namespace", "Where those are (default: this pod's own)", Argument::kOptional}),
          file_argument("--kubeconfig", "How to reach Kubernetes from outside a pod"),
          {"--service-account-dir", "This pod's token, ca.crt and namespace", Argument::kOptional, "DIR",
           kube::kServiceAccountFolder}};
}

std::string store_to_run(const Input& input) {
  const std::string named = input.text("--store").empty() ? environment("KSLATE_STORE") : input.text("--store");
  return named.empty() ? agents::kDefaultStore : named;
}

server::WorkerSettings worker_settings(const Input& input) {
  return {.store = store_to_run(input),
          .interval = input.duration("--worker-interval"),
          .kube = {input.has("--controller"), input.text("--namespace"), input.text("--kubeconfig"),
                   input.text("--service-account-dir")}};
}

}  // namespace kslate::cli
