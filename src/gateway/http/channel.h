#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/buffer.hpp>

#include "gateway/http/connection.h"

namespace kslate::http {

template <class T = void>
using Task = boost::asio::awaitable<T, Executor>;

/// A connection's bytes, plain or under TLS. A failure is a system_error.
class Channel {
 public:
  /// No TLS if `tls` is null.
  Channel(Socket& socket, const net::ServerTls* tls);
  ~Channel();

  /// Does the TLS handshake, if any, and returns the certificates that the client sent. Call this before any other
  /// method.
  Task<std::string> handshake();
  Task<size_t> read_some(boost::asio::mutable_buffer room);
  Task<size_t> write(std::string_view bytes);
  /// Tells the client that nothing more will come.
  Task<> finish();

 private:
  struct Secured;
  Socket& socket_;
  std::unique_ptr<Secured> secured_;
};

}  // namespace kslate::http
