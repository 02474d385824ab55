#pragma once

#include "api/call.h"

// Converts between protobuf messages and the HTTP API's JSON, by field name. kslate.proto gives the conventions.

namespace google::protobuf {
class Message;
}

namespace kslate::rpc {

/// How much of a refusal's message its status repeats.
inline constexpr size_t kStatusMessageBytes = 512;

/// The call that a protobuf request stands for. Throws MALFORMED or TOO_LARGE.
Call call_of(Op operation, const google::protobuf::Message& request);

/// Sets the fields for which the object has a member.
void fill(google::protobuf::Message& message, const Json& object);

/// A serialised `kslate.v1.Status`. The largest members of the refusal are left out until it fits `max_bytes`.
std::string status_details(int grpc_status, Json refusal, size_t max_bytes);

}  // namespace kslate::rpc
