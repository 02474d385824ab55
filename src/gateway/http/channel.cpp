#include "gateway/http/channel.h"

#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

namespace kslate::http {
namespace {

namespace asio = boost::asio;

constexpr asio::use_awaitable_t<Executor> kAwait;

}  // namespace

struct Channel::Secured {
  asio::ssl::stream<Socket&> stream;

  Secured(Socket& socket, SSL_CTX* context) : stream(socket, SSL_new(context)) {}
};

Channel::Channel(Socket& socket, const net::ServerTls* tls)
    : socket_(socket),
      secured_(tls == nullptr ? nullptr : std::make_unique<Secured>(socket, tls->current()->context.get())) {}

Channel::~Channel() = default;

Task<std::string> Channel::handshake() {
  if (!secured_) co_return "";
  co_await secured_->stream.async_handshake(asio::ssl::stream_base::server, kAwait);
  co_return net::peer_chain_of(*secured_->stream.native_handle());
}

Task<size_t> Channel::read_some(asio::mutable_buffer room) {
  return secured_ ? secured_->stream.async_read_some(room, kAwait) : socket_.async_read_some(room, kAwait);
}

Task<size_t> Channel::write(std::string_view bytes) {
  const auto buffer = asio::buffer(bytes.data(), bytes.size());
  return secured_ ? asio::async_write(secured_->stream, buffer, kAwait) : asio::async_write(socket_, buffer, kAwait);
}

Task<> Channel::finish() {
  if (secured_) {
    // Makes the shutdown send its close notice without waiting for the client's.
    SSL_set_shutdown(secured_->stream.native_handle(), SSL_RECEIVED_SHUTDOWN);
    co_await secured_->stream.async_shutdown(kAwait);
  }
  socket_.shutdown(Socket::shutdown_send);
}

}  // namespace kslate::http
