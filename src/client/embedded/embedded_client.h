#pragma once

#include "client/client.h"
#include "policy/policy.h"
#include "store/store.h"

// Clients that run an engine in their own process, with no gateway.
namespace kslate {

/// A client that may read everything, whatever the roles say.
std::unique_ptr<Client> embedded_client(std::unique_ptr<Store> store);

/// A client that reads and writes as `who`. It installs the policy first.
std::unique_ptr<Client> embedded_client(std::unique_ptr<Store> store, Principal who,
                                        const std::vector<PolicyClass>& policy);

}  // namespace kslate
