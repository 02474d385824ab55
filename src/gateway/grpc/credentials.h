#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include "net/server_tls.h"

namespace kslate::rpc {

/// Credentials that present whatever `tls` holds at each handshake; no TLS if it is null. They must outlive the server.
std::shared_ptr<grpc::ServerCredentials> server_credentials(const net::ServerTls* tls);

/// The certificates that the client sent, in the form that `net::peer_chain_of` gives.
std::string peer_chain_of(const grpc::CallbackServerContext& context);

}  // namespace kslate::rpc
