#include "gateway/http/connection.h"

#include <fmt/format.h>
#include <poll.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "engine/accounting.h"
#include "gateway/http/channel.h"
#include "gateway/http/mcp_endpoint.h"
#include "gateway/http/oauth.h"
#include "gateway/http/responses.h"
#include "gateway/http/routes.h"
#include "log/log.h"
#include "model/limits.h"

namespace kslate::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;

using Parser = beast::http::request_parser<beast::http::string_body>;

constexpr asio::use_awaitable_t<Executor> kAwait;
constexpr uint32_t kHeaderBytes = 32 << 10;
constexpr size_t kReadBytes = 4 << 10;
constexpr size_t kBodyBytesInFlight = 256 << 20;
constexpr std::chrono::seconds kLinger{2};

SteadyTime steady_now() { return std::chrono::steady_clock::now(); }

/// A share of a counter, given back on destruction.
class Share {
 public:
  Share(std::atomic<size_t>& counter, size_t amount) : counter_(counter), amount_(amount), total_(counter += amount) {}
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { counter_ -= amount_; }
  size_t total() const { return total_; }

 private:
  std::atomic<size_t>& counter_;
  size_t amount_;
  size_t total_;
};

Refusal refusal_for(beast::error_code error) {
  if (error == beast::http::error::body_limit) {
    return {Code::kTooLarge, fmt::format("the body is longer than {} bytes", limits::kBodyBytes)};
  }
  if (error == beast::http::error::header_limit) {
    return {Code::kTooLarge, fmt::format("the URL and headers are longer than {} bytes", kHeaderBytes)};
  }
  return {Code::kMalformed, fmt::format("the request is not valid HTTP/1.1: {}", error.message())};
}

/// The IETF draft sends the key in quotes, and most clients send it bare.
std::string_view unquoted(std::string_view key) {
  return key.size() >= 2 && key.front() == '"' && key.back() == '"' ? key.substr(1, key.size() - 2) : key;
}

class Connection {
 public:
  Connection(Shared& shared, Watched& watched) : shared_(shared), watched_(watched), count_(shared.connections, 1) {}

  /// A socket's failure ends it with a system_error.
  Task<> serve() {
    watched_.idle = true;
    watched_.deadline = steady_now() + shared_.options.request_timeout;
    peer_chain_ = co_await channel_.handshake();
    for (bool open = true; open;) {
      parser_.emplace();
      parser_->header_limit(kHeaderBytes);
      // Lifted until the caller is known, since UNAUTHENTICATED outranks TOO_LARGE.
      parser_->body_limit(std::numeric_limits<uint64_t>::max());
      if (buffer_.size() == 0) {
        watched_.idle = true;
        watched_.deadline = steady_now() + shared_.options.idle_timeout;
        buffer_.commit(co_await channel_.read_some(buffer_.prepare(kReadBytes)));
        watched_.idle = false;
      }
      Response response = co_await respond();
      if (response.status == 401) response.headers += protected_resource().challenge();
      open = parser_->is_done() && parser_->keep_alive() && !shared_.draining && !over_limit() &&
             (!response.stream || takes_chunks());
      co_await send(std::move(response), open);
    }
    co_await linger();
  }

 private:
  bool over_limit() const { return count_.total() > shared_.options.max_connections; }
  bool takes_chunks() const { return parser_->get().version() > 10; }
  std::string_view header(std::string_view name) const { return parser_->get()[name]; }

  bool is_mcp() const {
    const std::string_view target = parser_->get().target();
    return target.substr(0, target.find('?')) == kMcpPath;
  }

  /// What hands the call to the engine, for `elsewhere`.
  auto submitter(const PrincipalPtr& who, Call& call) {
    watched_.deadline = SteadyTime::max();

    // The engine asks only while this connection awaits it, and so leaves these members alone.
    call.caller_remains = [this] {
      pollfd socket{descriptor_, POLLRDHUP};
      return poll(&socket, 1, 0) <= 0;
    };
    call.recheck = [this, &caller = *who](Call::Rechecked done) {
      shared_.authenticator.recheck(credential(), caller, std::move(done));
    };
    return [this, &who, &call](Engine::Done done) { shared_.engine.submit(who, std::move(call), std::move(done)); };
  }

  Task<Response> respond() {
    const SteadyTime start = steady_now();
    watched_.deadline = start + shared_.options.request_timeout;
    std::string_view operation = "none";
    Op op{};
    PrincipalPtr who;
    Reply reply;
    try {
      while (!parse(&Parser::is_header_done)) co_await receive();
      const auto& request = parser_->get();
      const bool reads = request.method() == beast::http::verb::get || request.method() == beast::http::verb::head;
      if (auto response = answer_to_anybody(reads)) co_return std::move(*response);
      who = shared_.authenticator.identify_at_once(credential());
      if (!who) who = co_await identify_slowly();
      const Share body(shared_.body_bytes, expected_body_bytes());
      if (over_limit() || body.total() > kBodyBytesInFlight) {
        throw Refusal(Code::kOverloaded, "the gateway has too many connections or bodies in flight; retry shortly");
      }
      if (!parser_->is_done() && beast::iequals(header("Expect"), "100-continue")) {
        co_await write("HTTP/1.1 100 Continue\r\n\r\n");
      }
      while (!parse(&Parser::is_done)) co_await receive();

      if (is_mcp()) co_return readable_by(header("Origin"), co_await respond_to_mcp(who));
      Route found = route(reads ? "GET" : request.method_string(), request.target());
      if (!found.allowed_instead.empty()) co_return wrong_method(found.allowed_instead);
      op = found.call.op;
      operation = operation_of(op).name;
      complete(found.call);
      const auto submit = submitter(who, found.call);
      reply = co_await elsewhere(submit);
    } catch (const Refusal& refusal) {
      reply = reply_of(refusal);
    } catch (const boost::system::system_error& error) {
      if (error.code() != asio::error::operation_aborted) throw;
      reply = {408, Refusal(Code::kMalformed, "the request did not arrive in time; send it again").body()};
    }
    account(shared_.engine.metrics(), operation, who.get(), reply, start);
    co_return readable_by(is_mcp() && parser_->is_header_done() ? header("Origin") : "",
                          response_of(std::move(reply), op));
  }

  Task<Response> respond_to_mcp(const PrincipalPtr& who) {
    mcp::Headers headers{std::string(header("MCP-Protocol-Version")), std::string(header("Mcp-Method")),
                         std::string(header("Mcp-Name"))};
    mcp::Exchange exchange(parser_->get().body(), std::move(headers), versioned_in(shared_.engine));
    for (auto call = exchange.next_call(); call; call = exchange.next_call()) {
      const SteadyTime start = steady_now();
      const std::string_view operation = operation_of(call->op).name;
      if (call->scope.empty()) call->scope = header("X-Kslate-Scope");
      const auto submit = submitter(who, *call);
      const Reply reply = co_await elsewhere(submit);
      account(shared_.engine.metrics(), operation, who.get(), reply, start);
      exchange.answer(reply);
    }
    co_return mcp_response(exchange);
  }

  /// Adds what the headers and the body say to a routed call.
  void complete(Call& call) {
    // A HEAD shows nothing, so it vouches for nothing.
    if (parser_->get().method() != beast::http::verb::head) call.scope = header("X-Kslate-Scope");
    call.idempotency_key = unquoted(header("Idempotency-Key"));
    call.body = std::move(parser_->get().body());
    if (call.op == Op::kWatch && !header("Last-Event-ID").empty()) call.query["cursor"] = header("Last-Event-ID");
  }

  Credential credential() const { return {bearer_token(header("Authorization")), peer_chain_}; }
  ProtectedResource protected_resource() const { return {shared_.options, header("Host"), parser_->get().target()}; }

  std::optional<Response> answer_to_anybody(bool reads) const {
    const auto& request = parser_->get();
    if (is_mcp()) return screen_mcp(request.method_string(), header("Origin"), shared_.options.allowed_origins);
    if (!reads) return std::nullopt;
    if (auto metadata = protected_resource().metadata()) return metadata;
    return public_response(shared_.engine, request.target());
  }

  /// The wait for a provider is not counted against the client.
  Task<PrincipalPtr> identify_slowly() {
    const auto time_left = std::exchange(watched_.deadline, SteadyTime::max()) - steady_now();
    PrincipalPtr who;
    std::optional<Refusal> refusal;
    const auto ask = [&](Deliver resume) {
      shared_.authenticator.identify(credential(),
                                     [&, resume = std::move(resume)](PrincipalPtr found, const Refusal* why) {
                                       who = std::move(found);
                                       if (why != nullptr) refusal = *why;
                                       resume({});
                                     });
    };
    co_await elsewhere(ask);
    watched_.deadline = steady_now() + time_left;
    if (refusal) throw Refusal(*refusal);
    co_return who;
  }

  size_t expected_body_bytes() {
    const uint64_t length = parser_->chunked() ? limits::kBodyBytes : parser_->content_length().value_or(0);
    if (length > limits::kBodyBytes) throw refusal_for(beast::http::error::body_limit);
    parser_->body_limit(limits::kBodyBytes);
    return length;
  }

  /// Feeds the parser what has arrived. False if it needs more to get that far.
  bool parse(bool (Parser::*reached)() const) {
    while (!(*parser_.*reached)()) {
      if (buffer_.size() == 0) return false;
      beast::error_code error;
      buffer_.consume(parser_->put(buffer_.data(), error));
      if (error == beast::http::error::need_more) {
        // Beast bounds neither a chunk's header nor the trailers.
        if (buffer_.size() > kHeaderBytes) throw refusal_for(beast::http::error::header_limit);
        return false;
      }
      if (error) throw refusal_for(error);
    }
    return true;
  }

  Task<> receive() {
    const size_t room = std::clamp<size_t>(parser_->get().body().size(), kReadBytes, 16 * kReadBytes);
    buffer_.commit(co_await channel_.read_some(buffer_.prepare(room)));
  }

  /// Starts work that ends on another thread, and resumes on this one with its reply.
  template <class Start>
  Task<Reply> elsewhere(const Start& start) {
    const auto initiate = [](auto handler, const Start* begin, const Executor& executor) {
      (*begin)([executor, resume = std::make_shared<decltype(handler)>(std::move(handler))](Reply reply) {
        asio::post(executor, [resume, reply = std::move(reply)]() mutable { std::move (*resume)(std::move(reply)); });
      });
    };
    return asio::async_initiate<decltype(kAwait), void(Reply)>(initiate, kAwait, &start,
                                                               watched_.socket.get_executor());
  }

  Task<size_t> write(std::string_view bytes) {
    watched_.deadline = steady_now() + shared_.options.request_timeout;
    return channel_.write(bytes);
  }

  Task<> send(Response response, bool keep_open) {
    const auto status = static_cast<beast::http::status>(response.status);
    std::string bytes =
        fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n{}{}", response.status,
                    std::string_view(beast::http::obsolete_reason(status)), response.content_type, response.headers,
                    !keep_open                       ? "Connection: close\r\n"
                    : parser_->get().version() == 10 ? "Connection: keep-alive\r\n"
                                                     : "");
    if (!response.stream && response.status != 204)
      bytes += fmt::format("Content-Length: {}\r\n", response.body.size());
    bytes += response.stream && takes_chunks() ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n";
    const bool has_body = parser_->get().method() != beast::http::verb::head;
    if (has_body) bytes += response.body;
    co_await write(bytes);
    if (has_body && response.stream) co_await send_stream(std::move(response.stream));
  }

  /// A stream that fails is cut off before its last chunk, which every HTTP/1.1 client reports as an error.
  Task<> send_stream(Stream stream) {
    for (bool more = true; more;) {
      watched_.deadline = SteadyTime::max();
      const Reply pulled = co_await elsewhere(stream);
      if (pulled.refused()) {
        log(Level::kError, "stream_cut_off", {{"error", pulled.body.text("error")}});
        throw boost::system::system_error(asio::error::connection_aborted);
      }
      more = !pulled.body.is_null();
      const std::string piece = more ? pulled.body.as_string() : "";
      const std::string chunk = takes_chunks() ? fmt::format("{:x}\r\n{}\r\n", piece.size(), piece) : piece;
      co_await write(chunk);
    }
  }

  /// Closing with bytes unread would reset the connection, and the client could lose the answer.
  Task<> linger() {
    watched_.deadline = steady_now() + kLinger;
    co_await channel_.finish();
    if (parser_->is_done() && buffer_.size() == 0) co_return;
    buffer_.clear();
    while (steady_now() < watched_.deadline) {
      co_await watched_.socket.async_read_some(buffer_.prepare(16 * kReadBytes), kAwait);
    }
  }

  Shared& shared_;
  Watched& watched_;
  Share count_;
  int descriptor_ = watched_.socket.native_handle();
  Channel channel_{watched_.socket, shared_.options.tls};
  std::string peer_chain_;

  beast::flat_buffer buffer_;
  std::optional<Parser> parser_;
};

Task<> run(Shared& shared, Watched& watched) {
  Connection connection(shared, watched);
  co_await connection.serve();
}

}  // namespace

void serve_connection(Shared& shared, std::list<Watched>& watched, Socket socket) {
  const auto entry = watched.insert(watched.end(), {std::move(socket)});
  shared.engine.metrics().add_connections(1);
  // Whatever ends a connection concerns that client alone.
  asio::co_spawn(entry->socket.get_executor(), run(shared, *entry),
                 [&shared, &watched, entry](const std::exception_ptr&) {
                   watched.erase(entry);
                   shared.engine.metrics().add_connections(-1);
                 });
}

}  // namespace kslate::http
