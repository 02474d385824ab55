#include "net/server_tls.h"

#include <openssl/ssl.h>

#include <stdexcept>

namespace kslate::net {
namespace {

constexpr long kPeerChainBytes = 32 << 10;

void require(long result) {
  if (result != 1) throw std::runtime_error("the certificate cannot be used for TLS: " + openssl_cause());
}

std::shared_ptr<SSL_CTX> make_context(const KeyPair& pair, const std::vector<Certificate>& authorities) {
  std::shared_ptr<SSL_CTX> shared(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = shared.get();
  require(SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION));
  // A resumed session forgets the client's intermediate certificates.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  require(SSL_CTX_set_num_tickets(context, 0));
  require(SSL_CTX_use_certificate(context, pair.chain.front().get()));
  for (size_t i = 1; i < pair.chain.size(); ++i) require(SSL_CTX_add1_chain_cert(context, pair.chain[i].get()));
  require(SSL_CTX_use_PrivateKey(context, pair.key.get()));
  if (authorities.empty()) return shared;
  for (const Certificate& authority : authorities) require(SSL_CTX_add_client_CA(context, authority.get()));
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  SSL_CTX_set_cert_verify_callback(context, [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
  SSL_CTX_set_max_cert_list(context, kPeerChainBytes);
  return shared;
}

}  // namespace

void ServerTls::set_key_pair(KeyPair pair) {
  const Lock lock(mutex_);
  publish(std::move(pair), authorities_);
}

void ServerTls::set_client_authorities(std::vector<Certificate> authorities) {
  const Lock lock(mutex_);
  publish(pair_, std::move(authorities));
}

void ServerTls::publish(KeyPair pair, std::vector<Certificate> authorities) {
  current_.set(std::make_shared<Loaded>(
      Loaded{to_pem(pair.chain), to_pem(pair.key), to_pem(authorities), make_context(pair, authorities)}));
  pair_ = std::move(pair);
  authorities_ = std::move(authorities);
}

std::string peer_chain_of(const SSL& connection) {
  const X509* own = SSL_get0_peer_certificate(&connection);
  if (own == nullptr) return "";
  std::string text = to_pem(*own);
  const STACK_OF(X509)* others = SSL_get_peer_cert_chain(&connection);
  for (int i = 0; i < sk_X509_num(others); ++i) text += to_pem(*sk_X509_value(others, i));
  return text;
}

}  // namespace kslate::net
