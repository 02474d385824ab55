#include "gateway/grpc/server.h"

#include <fmt/format.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <grpcpp/impl/service_type.h>

#include "base/address.h"
#include "base/text.h"
#include "gateway/grpc/credentials.h"
#include "gateway/grpc/method.h"
#include "log/log.h"

namespace kslate::rpc {
namespace {

constexpr std::chrono::seconds kDrainLimit{20};
constexpr std::chrono::milliseconds kHealthInterval{250};
constexpr int kKeepAliveMilliseconds = 60'000;
constexpr int kLeastPingMilliseconds = 5'000;

/// Registers each operation as generated code would, but on plain bytes, so that one handler serves them all.
class Service final : public grpc::Service {
 public:
  Service(Gateway& gateway, size_t max_calls) : backend_{gateway, max_calls} {
    using grpc::internal::RpcMethod;
    using Handler = grpc::internal::CallbackServerStreamingHandler<grpc::ByteBuffer, grpc::ByteBuffer>;
    for (int index = 0; const Method& method : methods_) {
      // On the wire, a unary call is a stream of one message.
      AddMethod(new grpc::internal::RpcServiceMethod(method.path.c_str(), RpcMethod::SERVER_STREAMING, nullptr));
      MarkMethodRawCallback(
          index++, new Handler([this, &method](grpc::CallbackServerContext* context, const grpc::ByteBuffer* request) {
            return start_call(backend_, method, *context, *request);
          }));
    }
  }

 private:
  Backend backend_;
  std::vector<Method> methods_ = all_methods();
};

void log_as_json(gpr_log_func_args* entry) { log(Level::kWarning, "grpc", {{"error", printable(entry->message)}}); }

}  // namespace

class Server::Listener {
 public:
  Listener(Gateway& gateway, const std::string& listen, const net::ServerTls* tls, size_t max_calls)
      : service_(gateway, max_calls), credentials_(server_credentials(tls)) {
    gpr_set_log_function(log_as_json);
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    Address wanted = parse_address(listen);
    grpc::ServerBuilder builder;
    builder.AddListeningPort(wanted.text(), credentials_, &wanted.port);
    // Otherwise a second gateway would share the port in silence.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepAliveMilliseconds);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, kLeastPingMilliseconds);
    server_ = builder.RegisterService(&service_).BuildAndStart();
    if (!server_) throw std::runtime_error(fmt::format("cannot listen on {} for gRPC", listen));
    address = wanted.text();
    report_health(gateway.engine);
    health_.emplace([this, &gateway] { return report_health(gateway.engine); });
  }

  ~Listener() {
    health_.reset();
    server_->Shutdown(std::chrono::system_clock::now() + kDrainLimit);
  }

  std::string address;

 private:
  Duration report_health(Engine& engine) {
    bool ready = true;
    try {
      engine.store().check_ready();
    } catch (const Refusal&) {
      ready = false;
    }
    if (std::exchange(ready_, ready) == ready) return kHealthInterval;
    for (const char* name : {"", kServiceName}) server_->GetHealthCheckService()->SetServingStatus(name, ready);
    return kHealthInterval;
  }

  Service service_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::unique_ptr<grpc::Server> server_;
  std::optional<bool> ready_;
  std::optional<Repeater> health_;
};

Server::Server(Gateway& gateway, const std::string& listen, const net::ServerTls* tls, size_t max_calls)
    : listener_(std::make_unique<Listener>(gateway, listen, tls, max_calls)) {}

Server::~Server() = default;

const std::string& Server::address() const { return listener_->address; }

}  // namespace kslate::rpc
