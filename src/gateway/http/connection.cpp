#include "gateway/http/connection.h"

#include <fmt/format.h>
#include <netinet/tcp.h>
#include <poll.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "engine/handlers.h"
#include "gateway/http/channel.h"
#include "gateway/http/incoming.h"
#include "gateway/http/mcp_endpoint.h"
#include "gateway/http/oauth.h"
#include "gateway/http/responses.h"
#include "log/log.h"
#include "net/http.h"
#include "rest/replies.h"
#include "rest/routes.h"

namespace kslate::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;

constexpr asio::use_awaitable_t<Executor> kAwait;
constexpr size_t kUsualHeadBytes = 128;
constexpr std::chrono::seconds kLinger{2};

SteadyTime steady_now() { return std::chrono::steady_clock::now(); }

Refusal crowded() {
  return {Code::kOverloaded, "the gateway has too many connections, bodies or answers in flight; retry shortly"};
}

[[noreturn]] void cut_off(std::string_view error) {
  log(Level::kError, "answer_cut_off", {{"error", error}});
  throw boost::system::system_error(asio::error::connection_aborted);
}

/// The IETF draft sends the key in quotes, and most clients send it bare.
std::string_view unquoted(std::string_view key) {
  return key.size() >= 2 && key.front() == '"' && key.back() == '"' ? key.substr(1, key.size() - 2) : key;
}

class Connection {
 public:
  Connection(Shared& shared, Watched& watched) : shared_(shared), watched_(watched), number_(++shared.connections) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { --shared_.connections; }

  /// Serves requests until the connection ends. A socket failure is thrown as a system_error.
  Task<> serve() {
    watched_.idle = true;
    watched_.deadline = steady_now() + shared_.options.request_timeout;
    peer_chain_ = co_await channel_.handshake();
    for (bool open = true; open;) {
      incoming_.start_request();
      who_ = nullptr;
      op_ = nullptr;
      if (!incoming_.has_unparsed_bytes()) {
        watched_.idle = true;
        watched_.deadline =
            steady_now() + (over_limit() ? shared_.options.request_timeout : shared_.options.idle_timeout);
        incoming_.received(co_await channel_.read_some(incoming_.room()));
        watched_.idle = false;
      }
      Response response = co_await respond();
      if (response.status == 401) response.headers += protected_resource().challenge();
      open = incoming_.keeps_alive() && !shared_.draining && !over_limit() && (!response.stream || takes_chunks());
      co_await send(std::move(response), open);
    }
    co_await linger();
  }

 private:
  bool over_limit() const { return number_ > shared_.options.max_connections; }
  bool takes_chunks() const { return incoming_.request().version() > 10; }
  bool wants_body() const { return incoming_.request().method() != beast::http::verb::head; }
  std::string_view header(std::string_view name) const { return incoming_.request()[name]; }

  std::string_view identity() const { return who_ ? std::string_view(who_->identity) : ""; }

  bool reads() const {
    const beast::http::verb method = incoming_.request().method();
    return method == beast::http::verb::get || method == beast::http::verb::head;
  }

  std::string_view path() const {
    const std::string_view target = incoming_.request().target();
    return target.substr(0, target.find('?'));
  }
  bool is_mcp() const { return path() == kMcpPath; }
  bool asks_for_metrics() const { return reads() && path() == kMetricsPath; }

  /// Sets the connection's share of the budget to `bytes`. False if that does not fit.
  bool hold(size_t bytes) { return held_.emplace(gateway_.bytes, identity(), bytes).fits(); }

  /// Like `hold`, for an answer that can no longer become a refusal. If it does not fit, the connection is cut.
  void hold_or_hang_up(size_t bytes) {
    if (!hold(bytes)) cut_off(kind_of(Code::kOverloaded).name);
  }

  /// Wraps `resume` to count a reply or a piece against the budget on the thread that made it, since many can queue for
  /// this connection's thread. A result that does not fit is dropped there, and `answer_dropped_` is set.
  template <class Result>
  std::function<void(Result)> counting(std::function<void(Result)> resume, size_t beside = 0) {
    return [this, beside, resume = std::move(resume)](Result result) {
      answer_dropped_ = !hold(beside + result.weight());
      if (answer_dropped_) {
        held_.reset();
        result = {.refusal = crowded()};
      }
      resume(std::move(result));
    };
  }

  /// The engine calls these callbacks only while this connection is awaiting it, so they need no lock.
  Caller caller(const McpCalls::Listed* listed = nullptr) {
    return {
        .who = who_,
        .is_connected =
            [this, listed] {
              if (listed != nullptr && listed->is_cancelled()) return false;
              pollfd socket{descriptor_, POLLRDHUP};
              return poll(&socket, 1, 0) <= 0;
            },
        .recheck_credential =
            [this](Caller::Rechecked done) { gateway_.authenticator.recheck(credential(), *who_, std::move(done)); }};
  }

  Task<Response> respond() {
    const SteadyTime start = steady_now();
    watched_.deadline = start + shared_.options.request_timeout;
    Reply reply;
    bool timed_out = false;
    try {
      while (!incoming_.parse_header()) co_await receive();
      const auto& request = incoming_.request();
      if (auto response = answer_to_anybody()) co_return std::move(*response);
      if (!asks_for_metrics()) who_ = gateway_.authenticator.identify_at_once(credential());
      if (!who_) who_ = co_await identify_slowly();
      if (asks_for_metrics()) co_return metrics_response(gateway_.engine, who_.get());
      const size_t body_bytes = incoming_.admit_body();
      if (over_limit() || !hold(body_bytes)) throw crowded();
      if (!incoming_.is_whole() && beast::iequals(header("Expect"), "100-continue")) {
        co_await write("HTTP/1.1 100 Continue\r\n\r\n");
      }
      while (!incoming_.parse_body()) co_await receive();
      // A chunked body was counted at the maximum size until now.
      if (request.body().size() < body_bytes) hold(request.body().size());

      if (is_mcp()) co_return readable_by(header("Origin"), co_await respond_to_mcp());
      rest::Routed routed = rest::route(operations(), reads() ? "GET" : request.method_string(), request.target());
      if (!routed.allowed_instead.empty()) co_return wrong_method(routed.allowed_instead);
      op_ = routed.call.op;
      add_headers(routed.call);
      watched_.deadline = SteadyTime::max();
      const auto submit = [&](Deliver resume) {
        const auto decode = [this, &routed] {
          return rest::decode_with_body(std::move(routed.call), std::string(std::move(incoming_.request().body())));
        };
        gateway_.submit(caller(), request.body().size(), decode, counting(std::move(resume)));
      };
      reply = co_await elsewhere<Reply>(submit);
      if (answer_dropped_ && !can_be_refused_late()) cut_off(kind_of(Code::kOverloaded).name);
    } catch (const Refusal& refusal) {
      reply = reply_of(refusal);
    } catch (const boost::system::system_error& error) {
      if (error.code() != asio::error::operation_aborted) throw;
      reply = reply_of(malformed("the request did not arrive in time; send it again"));
      timed_out = true;
    }
    Response response = conclude(std::move(reply), start);
    if (timed_out) response.status = 408;
    co_return response;
  }

  /// Only a plain read can be refused after the fact. The store already counts a labelled one as seen.
  bool can_be_refused_late() const { return reads() && header(rest::kLabelHeader).empty(); }

  Response conclude(Reply reply, SteadyTime start) {
    std::optional<Response> response = response_of(reply, op_);
    if (can_be_refused_late() && !hold(response->body.size())) {
      reply = reply_of(crowded());
      response.emplace(response_of(reply));
    }
    gateway_.account(op_, who_.get(), reply.refusal, start);
    return readable_by(is_mcp() && incoming_.has_header() ? header("Origin") : "", std::move(*response));
  }

  Task<Response> respond_to_mcp() {
    mcp::Headers headers{std::string(header("MCP-Protocol-Version")), std::string(header("Mcp-Method")),
                         std::string(header("Mcp-Name"))};
    mcp::Exchange exchange(incoming_.request().body(), std::move(headers), versioned_in(gateway_.engine));
    size_t held_bytes = incoming_.request().body().size();
    const std::string sender = fmt::format("{}\n{}", identity(), header(rest::kLabelHeader));
    for (auto call = exchange.next_call(); call; call = exchange.next_call()) {
      const SteadyTime start = steady_now();
      const Op operation = call->op;
      if (call->label.empty()) call->label = header(rest::kLabelHeader);
      if (call->label.empty()) call->label = kDefaultMcpLabel;
      if (call->traceparent.empty()) call->traceparent = header(rest::kTraceHeader);
      const McpCalls::Listed listed(shared_.mcp_calls, sender, exchange.request_id(), *call);
      watched_.deadline = SteadyTime::max();
      const auto submit = [&](Deliver resume) {
        gateway_.submit(
            caller(&listed), incoming_.request().body().size(), [&call] { return decode(std::move(*call)); },
            counting(std::move(resume), held_bytes));
      };
      Reply reply = co_await elsewhere<Reply>(submit);
      if (answer_dropped_) cut_off(kind_of(Code::kOverloaded).name);
      gateway_.account(operation, who_.get(), reply.refusal, start);
      held_bytes += std::min(reply.weight(), 2 * limits::kModelAnswerBytes);
      exchange.answer(std::move(reply));
    }
    for (const Json& request_id : exchange.cancelled())
      shared_.mcp_calls.cancel(sender, request_id, gateway_.engine.wakeups());
    co_return mcp_response(exchange);
  }

  void add_headers(Call& call) const {
    // A HEAD shows no values, so it must not count as a labelled read.
    if (wants_body()) call.label = header(rest::kLabelHeader);
    call.by_model = header(rest::kCallerHeader) == rest::kModelCaller;
    call.idempotency_key = unquoted(header(rest::kIdempotencyHeader));
    call.traceparent = header(rest::kTraceHeader);
    if (call.op->answering == Answering::kEvents && !header("Last-Event-ID").empty())
      call.members.set("cursor", header("Last-Event-ID"));
  }

  Credential credential() const { return {net::bearer_token(header("Authorization")), peer_chain_}; }
  ProtectedResource protected_resource() const {
    return {shared_.options, header("Host"), incoming_.request().target()};
  }

  std::optional<Response> answer_to_anybody() const {
    const auto& request = incoming_.request();
    if (is_mcp()) return screen_mcp(request.method_string(), header("Origin"), shared_.options.allowed_origins);
    if (!reads()) return std::nullopt;
    if (asks_for_metrics() && header("Authorization").empty() && peer_chain_.empty())
      return metrics_response(gateway_.engine, nullptr);
    if (auto metadata = protected_resource().metadata()) return metadata;
    return public_response(gateway_.engine, request.target());
  }

  /// The wait for a provider is not counted against the client.
  Task<PrincipalPtr> identify_slowly() {
    const auto time_left = std::exchange(watched_.deadline, SteadyTime::max()) - steady_now();
    PrincipalPtr who;
    std::optional<Refusal> refusal;
    const auto ask = [&](Deliver resume) {
      gateway_.authenticator.identify(credential(),
                                      [&, resume = std::move(resume)](PrincipalPtr found, const Refusal* why) {
                                        who = std::move(found);
                                        if (why != nullptr) refusal = *why;
                                        resume({});
                                      });
    };
    co_await elsewhere<Reply>(ask);
    watched_.deadline = steady_now() + time_left;
    // A scraper may send a token that is meant for other targets, and gets what anybody would.
    if (refusal && !asks_for_metrics()) throw Refusal(*refusal);
    co_return who;
  }

  /// Waits for more of a request. Many clients hold the body back until the headers are acknowledged, which the system
  /// would put off for 40 ms.
  Task<> receive() {
    const int on = 1;
    setsockopt(descriptor_, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
    incoming_.received(co_await channel_.read_some(incoming_.room()));
  }

  /// Starts work that ends on another thread, and resumes on this one with its result.
  template <class Result, class Start>
  Task<Result> elsewhere(const Start& start) {
    const auto initiate = [](auto handler, const Start* begin, const Executor& executor) {
      (*begin)([executor, resume = std::make_shared<decltype(handler)>(std::move(handler))](Result result) {
        asio::post(executor,
                   [resume, result = std::move(result)]() mutable { std::move (*resume)(std::move(result)); });
      });
    };
    return asio::async_initiate<decltype(kAwait), void(Result)>(initiate, kAwait, &start,
                                                                watched_.socket.get_executor());
  }

  Task<size_t> write(std::string_view bytes) {
    watched_.deadline = steady_now() + shared_.options.request_timeout;
    return channel_.write(bytes);
  }

  /// Takes the body out of the response, so that a slow client holds one copy.
  std::string take_bytes(Response& response, bool keep_open) const {
    const std::string body = std::move(response.body);
    const auto status = static_cast<beast::http::status>(response.status);
    std::string bytes;
    bytes.reserve(kUsualHeadBytes + response.headers.size() + body.size());
    bytes.append("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
    bytes.append(beast::http::obsolete_reason(status)).append("\r\nContent-Type: ").append(response.content_type);
    bytes.append("\r\n").append(response.headers);
    if (!keep_open) bytes += "Connection: close\r\n";
    if (keep_open && incoming_.request().version() == 10) bytes += "Connection: keep-alive\r\n";
    if (!response.stream && response.status != 204)
      bytes.append("Content-Length: ").append(std::to_string(body.size())).append("\r\n");
    bytes += response.stream && takes_chunks() ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n";
    if (wants_body()) bytes += body;
    return bytes;
  }

  Task<> send(Response response, bool keep_open) {
    hold_or_hang_up(response.body.size());
    const std::string bytes = take_bytes(response, keep_open);
    co_await write(bytes);
    held_.reset();
    if (wants_body() && response.stream) co_await send_stream(std::move(response.stream));
  }

  /// A stream that fails is cut off before its last chunk, which every HTTP/1.1 client reports as an error.
  Task<> send_stream(Stream stream) {
    for (bool more = true; more;) {
      watched_.deadline = SteadyTime::max();
      const auto pull = [&](std::function<void(Piece)> resume) { stream(counting(std::move(resume))); };
      Piece piece = co_await elsewhere<Piece>(pull);
      if (piece.refusal) cut_off(kind_of(piece.refusal->code).name);
      more = !piece.is_end;
      const std::string chunk = chunk_of(std::exchange(piece, {}));
      hold_or_hang_up(chunk.size());
      co_await write(chunk);
      held_.reset();
    }
  }

  std::string chunk_of(const Piece& piece) const {
    std::string text = rest::text_of(op_, piece);
    return takes_chunks() ? fmt::format("{:x}\r\n{}\r\n", text.size(), text) : std::move(text);
  }

  /// Closing with bytes unread would reset the connection, and the client could lose the answer.
  Task<> linger() {
    watched_.deadline = steady_now() + kLinger;
    co_await channel_.finish();
    if (incoming_.is_whole() && !incoming_.has_unparsed_bytes()) co_return;
    while (steady_now() < watched_.deadline) {
      co_await watched_.socket.async_read_some(incoming_.room_to_discard(), kAwait);
    }
  }

  Shared& shared_;
  Gateway& gateway_ = shared_.gateway;
  Watched& watched_;
  /// How many connections were open when this one was accepted, itself included.
  size_t number_;
  int descriptor_ = watched_.socket.native_handle();
  Channel channel_{watched_.socket, shared_.options.tls};
  std::string peer_chain_;

  Incoming incoming_;
  /// Null until the request is authenticated.
  PrincipalPtr who_;
  /// Null until the request is routed.
  Op op_ = nullptr;
  std::optional<ByteBudget::Share> held_;
  bool answer_dropped_ = false;
};

Task<> run(Shared& shared, Watched& watched) {
  Connection connection(shared, watched);
  co_await connection.serve();
}

}  // namespace

void serve_connection(Shared& shared, std::list<Watched>& watched, Socket socket) {
  const auto entry = watched.insert(watched.end(), {std::move(socket)});
  shared.gateway.engine.metrics().add_connections(1);
  // Whatever ends a connection concerns that client alone.
  asio::co_spawn(entry->socket.get_executor(), run(shared, *entry),
                 [&shared, &watched, entry](const std::exception_ptr&) {
                   watched.erase(entry);
                   shared.gateway.engine.metrics().add_connections(-1);
                 });
}

}  // namespace kslate::http
