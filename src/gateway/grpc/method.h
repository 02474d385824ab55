#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include <atomic>

#include "gateway/gateway.h"
#include "gateway/grpc/messages.h"

namespace kslate::rpc {

inline constexpr const char* kServiceName = "kslate.v1.Kslate";

struct Backend {
  Gateway& gateway;
  size_t max_calls = 0;
  mutable std::atomic<size_t> calls = 0;
};

/// An operation, with empty messages of its two types.
struct Method {
  Op op;
  std::string path;
  const google::protobuf::Message* request;
  const google::protobuf::Message* response;
};

/// A Method for each operation that kslate.proto has.
std::vector<Method> all_methods();

/// Carries out one call. The reactor deletes itself.
grpc::ServerWriteReactor<grpc::ByteBuffer>* start_call(const Backend& backend, const Method& method,
                                                       grpc::CallbackServerContext& context,
                                                       const grpc::ByteBuffer& request);

}  // namespace kslate::rpc
