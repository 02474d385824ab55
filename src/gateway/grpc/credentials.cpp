#include "gateway/grpc/credentials.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

namespace kslate::rpc {
namespace {

/// gRPC's own file watcher drops a good pair for a bad one, so its C interface is asked at each handshake instead.
class RotatingCredentials final : public grpc::ServerCredentials {
 public:
  explicit RotatingCredentials(const net::ServerTls& tls) : tls_(tls) {}

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    const auto asks = tls_.current()->client_authorities.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                                                 : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_BUT_DONT_VERIFY;
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(asks, &fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  static grpc_ssl_certificate_config_reload_status fetch(void* self, grpc_ssl_server_certificate_config** config) {
    auto& credentials = *static_cast<RotatingCredentials*>(self);
    const auto loaded = credentials.tls_.current();
    if (credentials.given_.get() == loaded) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    credentials.given_.set(loaded);
    const grpc_ssl_pem_key_cert_pair pair{loaded->key.c_str(), loaded->chain.c_str()};
    // gRPC insists on authorities even when it asks for no certificate.
    const std::string& authorities = loaded->client_authorities.empty() ? loaded->chain : loaded->client_authorities;
    *config = grpc_ssl_server_certificate_config_create(authorities.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const net::ServerTls& tls_;
  Guarded<std::shared_ptr<const net::ServerTls::Loaded>> given_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> server_credentials(const net::ServerTls* tls) {
  return tls == nullptr ? grpc::InsecureServerCredentials() : std::make_shared<RotatingCredentials>(*tls);
}

std::string peer_chain_of(const grpc::CallbackServerContext& context) {
  std::string chain;
  const auto peer = context.auth_context();
  if (!peer) return chain;
  for (const char* property : {GRPC_X509_PEM_CERT_PROPERTY_NAME, GRPC_X509_PEM_CERT_CHAIN_PROPERTY_NAME}) {
    for (const grpc::string_ref& text : peer->FindPropertyValues(property)) chain.append(text.data(), text.size());
  }
  return chain;
}

}  // namespace kslate::rpc
