#include "gateway/http/connection.h"

#include <fmt/format.h>
#include <poll.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "engine/accounting.h"
#include "gateway/http/channel.h"
#include "gateway/http/incoming.h"
#include "gateway/http/mcp_endpoint.h"
#include "gateway/http/oauth.h"
#include "gateway/http/responses.h"
#include "gateway/http/routes.h"
#include "log/log.h"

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

  /// A socket's failure ends it with a system_error.
  Task<> serve() {
    watched_.idle = true;
    watched_.deadline = steady_now() + shared_.options.request_timeout;
    peer_chain_ = co_await channel_.handshake();
    for (bool open = true; open;) {
      incoming_.start_request();
      who_ = nullptr;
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

  /// Makes that what the connection counts for in the budget. False if it does not fit.
  bool hold(size_t bytes) { return held_.emplace(shared_.engine.bytes(), identity(), bytes).fits(); }

  /// For an answer that cannot be taken back. To the client it is lost, as on a broken network.
  void hold_or_hang_up(size_t bytes) {
    if (!hold(bytes)) cut_off(kind_of(Code::kOverloaded).name);
  }

  /// Counts an answer on the thread that made it, since many can wait for this connection's thread. One that does not
  /// fit is dropped there, and leaves `answer_dropped_` set.
  Deliver counting(Deliver resume, size_t beside = 0) {
    return [this, beside, resume = std::move(resume)](Reply reply) {
      answer_dropped_ = !hold(beside + weight_of(reply.body));
      if (answer_dropped_) {
        held_.reset();
        reply = reply_of(crowded());
      }
      resume(std::move(reply));
    };
  }

  /// What hands the call to the engine, for `elsewhere`. The connection already holds `held_bytes` of answers.
  auto submitter(Call& call, const McpCalls::Entry* listed = nullptr, size_t held_bytes = 0) {
    watched_.deadline = SteadyTime::max();

    // The engine asks only while this connection awaits it, and so leaves these members alone.
    call.caller_remains = [this, listed] {
      if (listed != nullptr && listed->is_cancelled()) return false;
      pollfd socket{descriptor_, POLLRDHUP};
      return poll(&socket, 1, 0) <= 0;
    };
    call.recheck = [this](Call::Rechecked done) {
      shared_.authenticator.recheck(credential(), *who_, std::move(done));
    };
    return [this, &call, held_bytes](Engine::Done done) {
      shared_.engine.submit(who_, std::move(call), counting(std::move(done), held_bytes));
    };
  }

  Task<Response> respond() {
    const SteadyTime start = steady_now();
    watched_.deadline = start + shared_.options.request_timeout;
    std::string_view operation = "none";
    Op op{};
    Reply reply;
    try {
      while (!incoming_.parse_header()) co_await receive();
      const auto& request = incoming_.request();
      if (auto response = answer_to_anybody()) co_return std::move(*response);
      if (!asks_for_metrics()) who_ = shared_.authenticator.identify_at_once(credential());
      if (!who_) who_ = co_await identify_slowly();
      if (asks_for_metrics()) co_return metrics_response(shared_.engine, who_.get());
      const size_t body_bytes = incoming_.admit_body();
      if (over_limit() || !hold(body_bytes)) throw crowded();
      if (!incoming_.is_whole() && beast::iequals(header("Expect"), "100-continue")) {
        co_await write("HTTP/1.1 100 Continue\r\n\r\n");
      }
      while (!incoming_.parse_body()) co_await receive();
      // A chunked body counted as the longest there can be.
      if (request.body().size() < body_bytes) hold(request.body().size());

      if (is_mcp()) co_return readable_by(header("Origin"), co_await respond_to_mcp());
      Route found = route(reads() ? "GET" : request.method_string(), request.target());
      if (!found.allowed_instead.empty()) co_return wrong_method(found.allowed_instead);
      op = found.call.op;
      operation = operation_of(op).name;
      complete(found.call);
      const auto submit = submitter(found.call);
      reply = co_await elsewhere(submit);
      if (answer_dropped_ && !can_be_refused_late()) cut_off(kind_of(Code::kOverloaded).name);
    } catch (const Refusal& refusal) {
      reply = reply_of(refusal);
    } catch (const boost::system::system_error& error) {
      if (error.code() != asio::error::operation_aborted) throw;
      reply = {408, Refusal(Code::kMalformed, "the request did not arrive in time; send it again").body()};
    }
    co_return conclude(std::move(reply), op, operation, start);
  }

  /// Only a plain read can be refused after the fact. The store already counts a labelled one as seen.
  bool can_be_refused_late() const { return reads() && header("X-Kslate-Scope").empty(); }

  Response conclude(Reply reply, Op op, std::string_view operation, SteadyTime start) {
    std::optional<Response> response = response_of(reply, op);
    if (can_be_refused_late() && !hold(response->body.size())) {
      reply = reply_of(crowded());
      response.emplace(response_of(reply));
    }
    account(shared_.engine.metrics(), operation, who_.get(), reply, start);
    return readable_by(is_mcp() && incoming_.has_header() ? header("Origin") : "", std::move(*response));
  }

  Task<Response> respond_to_mcp() {
    mcp::Headers headers{std::string(header("MCP-Protocol-Version")), std::string(header("Mcp-Method")),
                         std::string(header("Mcp-Name"))};
    mcp::Exchange exchange(incoming_.request().body(), std::move(headers), versioned_in(shared_.engine));
    size_t held_bytes = incoming_.request().body().size();
    const std::string caller = fmt::format("{}\n{}", identity(), header("X-Kslate-Scope"));
    for (auto call = exchange.next_call(); call;) {
      const SteadyTime start = steady_now();
      const std::string_view operation = operation_of(call->op).name;
      if (call->scope.empty()) call->scope = header("X-Kslate-Scope");
      if (call->scope.empty()) call->scope = kDefaultMcpScope;
      const McpCalls::Entry listed(shared_.mcp_calls, caller, exchange.request_id(), *call);
      const auto submit = submitter(*call, &listed, held_bytes);
      const Reply reply = co_await elsewhere(submit);
      if (answer_dropped_) cut_off(kind_of(Code::kOverloaded).name);
      account(shared_.engine.metrics(), operation, who_.get(), reply, start);
      exchange.answer(reply);
      call = exchange.next_call();
      held_bytes += std::min(weight_of(reply.body), 2 * limits::kModelAnswerBytes);
    }
    for (const Json& request_id : exchange.cancelled())
      shared_.mcp_calls.cancel(caller, request_id, shared_.engine.wakeups());
    co_return mcp_response(exchange);
  }

  /// Adds what the headers and the body say to a routed call.
  void complete(Call& call) {
    // A HEAD shows nothing, so it vouches for nothing.
    if (wants_body()) call.scope = header("X-Kslate-Scope");
    call.by_model = header(kCallerHeader) == kModelCaller;
    call.idempotency_key = unquoted(header("Idempotency-Key"));
    std::string body = std::move(incoming_.request().body());
    // A watch would keep it for as long as it lasts.
    if (!reads()) call.body = std::move(body);
    if (call.op == Op::kWatch && !header("Last-Event-ID").empty()) call.query["cursor"] = header("Last-Event-ID");
  }

  Credential credential() const { return {bearer_token(header("Authorization")), peer_chain_}; }
  ProtectedResource protected_resource() const {
    return {shared_.options, header("Host"), incoming_.request().target()};
  }

  std::optional<Response> answer_to_anybody() const {
    const auto& request = incoming_.request();
    if (is_mcp()) return screen_mcp(request.method_string(), header("Origin"), shared_.options.allowed_origins);
    if (!reads()) return std::nullopt;
    if (asks_for_metrics() && header("Authorization").empty() && peer_chain_.empty())
      return metrics_response(shared_.engine, nullptr);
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
    // A scraper may send a token that is meant for other targets, and gets what anybody would.
    if (refusal && !asks_for_metrics()) throw Refusal(*refusal);
    co_return who;
  }

  Task<> receive() { incoming_.received(co_await channel_.read_some(incoming_.room())); }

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
      const auto pull = [&](Deliver resume) { stream(counting(std::move(resume))); };
      Reply pulled = co_await elsewhere(pull);
      if (pulled.refused()) cut_off(pulled.body.text("error"));
      more = !pulled.body.is_null();
      const std::string chunk = chunk_of(std::exchange(pulled.body, {}));
      hold_or_hang_up(chunk.size());
      co_await write(chunk);
      held_.reset();
    }
  }

  std::string chunk_of(const Json& piece) const {
    const std::string_view text = piece.is_null() ? std::string_view() : piece.as_string();
    return takes_chunks() ? fmt::format("{:x}\r\n{}\r\n", text.size(), text) : std::string(text);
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
  Watched& watched_;
  /// Of the open connections, when it was accepted.
  size_t number_;
  int descriptor_ = watched_.socket.native_handle();
  Channel channel_{watched_.socket, shared_.options.tls};
  std::string peer_chain_;

  Incoming incoming_;
  /// Null until the request is authenticated.
  PrincipalPtr who_;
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
  shared.engine.metrics().add_connections(1);
  // Whatever ends a connection concerns that client alone.
  asio::co_spawn(entry->socket.get_executor(), run(shared, *entry),
                 [&shared, &watched, entry](const std::exception_ptr&) {
                   watched.erase(entry);
                   shared.engine.metrics().add_connections(-1);
                 });
}

}  // namespace kslate::http
