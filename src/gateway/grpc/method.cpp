#include "gateway/grpc/method.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <deque>

#include "base/text.h"
#include "engine/handlers.h"
#include "gateway/grpc/credentials.h"
#include "kslate/v1/kslate.pb.h"
#include "model/limits.h"
#include "net/http.h"

namespace kslate::rpc {
namespace {

using google::protobuf::Message;

/// Clients reset a call whose trailers pass 8 KiB, which some count in base64.
constexpr int64_t kRefusalBytes = 4 << 10;
/// Soft limit on a page's size. Clients accept 4 MiB by default, and a Row holds its value twice.
constexpr size_t kPageBytes = 512 << 10;

/// An export's message is a row. A watch's is a cursor, with a row unless it is the first.
Json message_of(const Event& event) {
  if (event.cursor.empty()) return parse_json(event.row);
  Json message = Json::object({{"cursor", event.cursor}});
  if (!event.row.empty()) message.add("row", parse_json(event.row));
  return message;
}

/// Serves one call. At any moment it awaits either the engine or gRPC, never both, so it needs no lock.
class Reactor final : public grpc::ServerWriteReactor<grpc::ByteBuffer> {
 public:
  Reactor(const Backend& backend, const Method& method, grpc::CallbackServerContext& context)
      : backend_(backend), method_(method), context_(context), number_(++backend.calls) {}
  Reactor(const Reactor&) = delete;
  Reactor& operator=(const Reactor&) = delete;
  ~Reactor() override { --backend_.calls; }

  void start(const grpc::ByteBuffer& bytes) {
    backend_.gateway.authenticator.identify(credential(), [this, bytes](PrincipalPtr who, const Refusal* refusal) {
      who_ = std::move(who);
      if (!who_) return answer(reply_of(*refusal));
      submit(bytes);
    });
  }

  void OnWriteDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::CANCELLED);
    send_next();
  }
  void OnDone() override { delete this; }

 private:
  static Refusal crowded() {
    return {Code::kOverloaded, "the gateway has too many calls, requests or answers in flight; retry shortly"};
  }

  /// Sets the call's share of the budget to `bytes` plus the request, which gRPC keeps to the end. False if it does not
  /// fit.
  bool hold(size_t bytes) {
    return held_.emplace(backend_.gateway.bytes, who_->identity, request_bytes_ + bytes).fits();
  }

  void submit(const grpc::ByteBuffer& bytes) {
    request_bytes_ = bytes.Length();
    if (number_ > backend_.max_calls || !hold(0)) return answer(reply_of(crowded()));
    Caller caller{.who = who_,
                  .page_bytes = kPageBytes,
                  .is_connected = [this] { return !context_.IsCancelled(); },
                  .recheck_credential =
                      [this](Caller::Rechecked done) {
                        backend_.gateway.authenticator.recheck(credential(), *who_, std::move(done));
                      }};
    backend_.gateway.submit(
        std::move(caller), request_bytes_, [this, bytes] { return request_of(bytes); },
        [this](Reply reply) { answer(std::move(reply)); });
  }

  Request request_of(grpc::ByteBuffer bytes) const {
    const std::unique_ptr<Message> message(method_.request->New());
    if (!grpc::SerializationTraits<Message>::Deserialize(&bytes, message.get()).ok())
      throw malformed(fmt::format("the request is no {}, or its text is not UTF-8", message->GetTypeName()));
    Call call = call_of(method_.op, *message);
    call.label = metadata("x-kslate-scope");
    call.idempotency_key = metadata("idempotency-key");
    call.traceparent = metadata("traceparent");
    return decode(std::move(call));
  }

  std::string_view metadata(const char* name) const {
    const auto found = context_.client_metadata().find(name);
    return found == context_.client_metadata().end() ? ""
                                                     : std::string_view(found->second.data(), found->second.size());
  }

  Credential credential() const { return {net::bearer_token(metadata("authorization")), peer_chain_}; }

  void answer(Reply reply) {
    const grpc::ByteBuffer* bytes = reply.refusal || reply.stream ? nullptr : encoded(reply.answer);
    if (bytes != nullptr && !hold(bytes->Length())) {
      sending_.Clear();
      held_.reset();
      // The store already has the write, or counts the labelled read as seen.
      const bool has_effect = method_.op->writes() || !metadata("x-kslate-scope").empty();
      reply = reply_of(
          has_effect ? Refusal(Code::kOutcomeUnknown, "there was no room for the answer; send the same call again")
                     : crowded());
    }
    backend_.gateway.account(method_.op, who_.get(), reply.refusal, start_);
    if (reply.refusal) return refuse(*reply.refusal);
    if (!reply.stream) return StartWriteAndFinish(bytes, {}, grpc::Status::OK);
    stream_ = std::make_shared<Stream>(std::move(reply.stream));
    send_next();
  }

  void send_next() {
    if (!unsent_.empty()) {
      const grpc::ByteBuffer* bytes = encoded(message_of(unsent_.front()));
      unsent_.pop_front();
      return StartWrite(bytes);
    }
    sending_.Clear();
    held_.reset();
    // Held here too, since the piece can end the call, and so this object, before the stream returns.
    const auto stream = stream_;
    (*stream)([this](Piece piece) {
      if (piece.refusal) return refuse(*piece.refusal);
      if (piece.is_end && method_.op->answering == Answering::kEvents)
        return refuse({Code::kUnavailable, "the watch has ended; go on from the last cursor"});
      if (piece.is_end) return Finish(grpc::Status::OK);
      // Beside the rows, there is the message being sent, which holds its row's value twice.
      if (!hold(3 * piece.weight())) {
        held_.reset();
        return refuse(crowded());
      }
      std::ranges::move(piece.events, std::back_inserter(unsent_));
      send_next();
    });
  }

  const grpc::ByteBuffer* encoded(const Json& body) {
    const std::unique_ptr<Message> response(method_.response->New());
    fill(*response, body);
    const grpc::Slice slice(response->SerializeAsString());
    sending_ = grpc::ByteBuffer(&slice, 1);
    return &sending_;
  }

  void refuse(const Refusal& refusal) {
    const ErrorKind& kind = kind_of(refusal.code);
    const int64_t room = std::max(kRefusalBytes, parse_integer(metadata("x-kslate-refusal-bytes")).value_or(0));
    Finish({static_cast<grpc::StatusCode>(kind.grpc_status),
            fmt::format("{}: {}", kind.name, utf8_prefix(refusal.message, kStatusMessageBytes)),
            status_details(kind.grpc_status, refusal.body(), room)});
  }

  const Backend& backend_;
  const Method& method_;
  grpc::CallbackServerContext& context_;
  /// How many calls were under way when this one began, itself included.
  size_t number_;
  Instant start_ = std::chrono::steady_clock::now();
  std::string peer_chain_ = peer_chain_of(context_);
  PrincipalPtr who_;

  std::shared_ptr<Stream> stream_;
  std::deque<Event> unsent_;
  grpc::ByteBuffer sending_;
  size_t request_bytes_ = 0;
  std::optional<ByteBudget::Share> held_;
};

/// `get_record` becomes `GetRecord`.
std::string method_name(std::string_view operation) {
  std::string name;
  for (std::string word : std::vector<std::string>(absl::StrSplit(std::string(operation), '_'))) {
    word.front() = absl::ascii_toupper(word.front());
    name += word;
  }
  return name;
}

}  // namespace

std::vector<Method> all_methods() {
  const auto& service = *v1::Receipt::descriptor()->file()->service(0);
  auto& factory = *google::protobuf::MessageFactory::generated_factory();
  std::vector<Method> methods;
  for (const Op operation : operations()) {
    const auto* method = service.FindMethodByName(method_name(operation->name));
    if (method == nullptr) continue;
    methods.push_back({operation, fmt::format("/{}/{}", kServiceName, method->name()),
                       factory.GetPrototype(method->input_type()), factory.GetPrototype(method->output_type())});
  }
  return methods;
}

grpc::ServerWriteReactor<grpc::ByteBuffer>* start_call(const Backend& backend, const Method& method,
                                                       grpc::CallbackServerContext& context,
                                                       const grpc::ByteBuffer& request) {
  auto* reactor = new Reactor(backend, method, context);
  reactor->start(request);
  return reactor;
}

}  // namespace kslate::rpc
