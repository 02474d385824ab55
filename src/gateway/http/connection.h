#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <list>

#include "gateway/http/mcp_endpoint.h"
#include "gateway/http/server.h"

namespace kslate::http {

using Executor = boost::asio::io_context::executor_type;
using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, Executor>;
using SteadyTime = std::chrono::steady_clock::time_point;

/// What all connections of a server share.
struct Shared {
  Gateway& gateway;
  Options options;
  std::atomic<size_t> connections = 0;
  McpCalls mcp_calls;
  std::atomic<bool> draining = false;
};

/// What a thread's periodic sweep needs to know of a connection. That is cheaper than a timer for each read and write.
struct Watched {
  Socket socket;
  SteadyTime deadline = SteadyTime::max();
  /// Whether the connection is between requests.
  bool idle = false;
};

/// Serves the connection until it ends, and then takes it off the list. Call it on the socket's own thread.
void serve_connection(Shared& shared, std::list<Watched>& watched, Socket socket);

}  // namespace kslate::http
