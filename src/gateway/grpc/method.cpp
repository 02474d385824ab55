#include "gateway/grpc/method.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <deque>

#include "base/text.h"
#include "engine/accounting.h"
#include "engine/failure.h"
#include "gateway/grpc/credentials.h"
#include "kslate/v1/kslate.pb.h"
#include "model/limits.h"

namespace kslate::rpc {
namespace {

using google::protobuf::Message;

/// Clients reset a call whose trailers pass 8 KiB, which some count in base64.
constexpr int64_t kRefusalBytes = 4 << 10;
/// Clients take 4 MiB by default. A page can pass this by one row, and a Row holds its value twice.
constexpr size_t kPageBytes = 512 << 10;

/// The messages in a piece of an export's lines, or of a watch's events.
std::deque<Json> messages_in(Op op, const std::string& piece) {
  std::deque<Json> messages;
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(piece, '\n', absl::SkipEmpty()))) {
    if (op == Op::kExport) {
      messages.push_back(parse_json(line));
    } else if (line.starts_with("id: ")) {
      messages.push_back(Json::object({{"cursor", line.substr(4)}}));
    } else if (line.starts_with("data: ")) {
      messages.back().add("row", parse_json(line.substr(6)));
    }
  }
  return messages;
}

/// At any moment it awaits either the engine or gRPC, never both, so it needs no lock.
class Reactor final : public grpc::ServerWriteReactor<grpc::ByteBuffer> {
 public:
  Reactor(const Backend& backend, const Method& method, grpc::CallbackServerContext& context)
      : backend_(backend), method_(method), context_(context), number_(++backend.calls) {}
  Reactor(const Reactor&) = delete;
  Reactor& operator=(const Reactor&) = delete;
  ~Reactor() override { --backend_.calls; }

  void start(const grpc::ByteBuffer& bytes) {
    backend_.authenticator.identify(credential(), [this, bytes](PrincipalPtr who, const Refusal* refusal) {
      who_ = std::move(who);
      who_ ? submit(bytes) : answer(reply_of(*refusal));
    });
  }

  void OnWriteDone(bool ok) override { ok ? send_next() : Finish(grpc::Status::CANCELLED); }
  void OnDone() override { delete this; }

 private:
  static Refusal crowded() {
    return {Code::kOverloaded, "the gateway has too many calls, requests or answers in flight; retry shortly"};
  }

  /// Makes that what the call counts for in the budget, beside its request, which gRPC keeps until the call ends.
  bool hold(size_t bytes) {
    return held_.emplace(backend_.engine.bytes(), who_->identity, request_bytes_ + bytes).fits();
  }

  void submit(grpc::ByteBuffer bytes) {
    try {
      request_bytes_ = bytes.Length();
      if (number_ > backend_.max_calls || !hold(0)) throw crowded();
      const std::unique_ptr<Message> request(method_.request->New());
      if (!grpc::SerializationTraits<Message>::Deserialize(&bytes, request.get()).ok()) {
        throw malformed(fmt::format("the request is no {}, or its text is not UTF-8", request->GetTypeName()));
      }
      Call call = call_of(method_.op, *request);
      call.page_bytes = kPageBytes;
      call.scope = metadata("x-kslate-scope");
      call.idempotency_key = metadata("idempotency-key");
      call.caller_remains = [this] { return !context_.IsCancelled(); };
      call.recheck = [this](Call::Rechecked done) {
        backend_.authenticator.recheck(credential(), *who_, std::move(done));
      };
      backend_.engine.submit(who_, std::move(call), [this](Reply reply) { answer(std::move(reply)); });
    } catch (const std::exception&) {
      answer(reply_of(current_refusal()));
    }
  }

  std::string_view metadata(const char* name) const {
    const auto found = context_.client_metadata().find(name);
    return found == context_.client_metadata().end() ? ""
                                                     : std::string_view(found->second.data(), found->second.size());
  }

  Credential credential() const { return {bearer_token(metadata("authorization")), peer_chain_}; }

  void answer(Reply reply) {
    const grpc::ByteBuffer* bytes = reply.refused() || reply.stream ? nullptr : encoded(reply.body);
    if (bytes != nullptr && !hold(bytes->Length())) {
      sending_.Clear();
      held_.reset();
      // The store already has the write, or counts the labelled read as seen.
      const bool has_effect = operation_of(method_.op).writes() || !metadata("x-kslate-scope").empty();
      reply = reply_of(
          has_effect ? Refusal(Code::kOutcomeUnknown, "there was no room for the answer; send the same call again")
                     : crowded());
    }
    account(backend_.engine.metrics(), operation_of(method_.op).name, who_.get(), reply, start_);
    if (reply.refused()) return refuse(reply.body);
    if (!reply.stream) return StartWriteAndFinish(bytes, {}, grpc::Status::OK);
    stream_ = std::make_shared<Stream>(std::move(reply.stream));
    send_next();
  }

  void send_next() {
    if (!unsent_.empty()) {
      const grpc::ByteBuffer* bytes = encoded(unsent_.front());
      unsent_.pop_front();
      return StartWrite(bytes);
    }
    sending_.Clear();
    held_.reset();
    // Held here too, since the piece can end the call, and so this object, before the stream returns.
    const auto stream = stream_;
    (*stream)([this](const Reply& piece) {
      if (piece.refused()) return refuse(piece.body);
      if (piece.body.is_null() && method_.op == Op::kWatch) {
        return refuse(Refusal(Code::kUnavailable, "the watch has ended; go on from the last cursor").body());
      }
      if (piece.body.is_null()) return Finish(grpc::Status::OK);
      unsent_ = messages_in(method_.op, piece.body.as_string());
      // A row's message holds its value twice.
      size_t bytes = 2 * piece.body.as_string().size();
      for (const Json& message : unsent_) bytes += weight_of(message);
      if (!hold(bytes)) {
        unsent_.clear();
        held_.reset();
        return refuse(crowded().body());
      }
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

  void refuse(const Json& body) {
    const int code = std::ranges::find(error_kinds(), body.text("error"), &ErrorKind::name)->grpc_status;
    const int64_t room = std::max(kRefusalBytes, parse_integer(metadata("x-kslate-refusal-bytes")).value_or(0));
    const std::string message =
        fmt::format("{}: {}", body.text("error"), utf8_prefix(body.text("message"), kStatusMessageBytes));
    Finish({static_cast<grpc::StatusCode>(code), message, status_details(code, body, room)});
  }

  const Backend& backend_;
  const Method& method_;
  grpc::CallbackServerContext& context_;
  /// Of the calls under way, when it began.
  size_t number_;
  Instant start_ = std::chrono::steady_clock::now();
  std::string peer_chain_ = peer_chain_of(context_);
  PrincipalPtr who_;

  std::shared_ptr<Stream> stream_;
  std::deque<Json> unsent_;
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
  for (const Operation& operation : operations()) {
    const auto* method = service.FindMethodByName(method_name(operation.name));
    if (method == nullptr) throw std::logic_error(fmt::format("kslate.proto lacks the operation {}", operation.name));
    methods.push_back({operation.op, fmt::format("/{}/{}", kServiceName, method->name()),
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
