#pragma once

#include "api/operation.h"
#include "api/reply.h"

// Converts between replies and HTTP responses.
namespace kslate::rest {

int status_of(Op operation, Success success);
/// The HTTP status of a reply. `operation` may be null for a refusal.
int status_of(Op operation, const Reply& reply);

/// The media type of the operation's successful answer.
std::string_view media_type_of(Op operation);

/// A piece of a stream as JSON Lines or as server-sent events. It is empty only at the end.
std::string text_of(Op operation, const Piece& piece);

/// The reply that a response with a JSON body, or with none, stands for. Throws JsonError.
Reply reply_from(int status, std::string_view body);

}  // namespace kslate::rest
