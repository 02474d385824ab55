#include "rest/replies.h"

#include <algorithm>

namespace kslate::rest {
namespace {

constexpr int kOk = 200;
constexpr int kCreated = 201;
constexpr int kAccepted = 202;
constexpr int kNoContent = 204;
constexpr int kFirstError = 400;

Refusal refusal_from(int status, Json body) {
  const std::span<const ErrorKind> kinds = error_kinds();
  const std::string message(body.text("message"));
  body.erase("message");
  const auto named = std::ranges::find(kinds, body.text("error"), &ErrorKind::name);
  if (named != kinds.end()) {
    body.erase("error");
    return {named->code, message, std::move(body)};
  }
  // An unknown code from a newer gateway keeps its name, and is treated as the first known code with the same status.
  const auto alike = std::ranges::find(kinds, status, &ErrorKind::http_status);
  return {alike != kinds.end() ? alike->code : Code::kOutcomeUnknown, message, std::move(body)};
}

}  // namespace

int status_of(Op operation, Success success) {
  if (success == Success::kCreated) return kCreated;
  if (success == Success::kNoWork) return kNoContent;
  return operation != nullptr && operation->answering == Answering::kPending ? kAccepted : kOk;
}

int status_of(Op operation, const Reply& reply) {
  return reply.refusal ? kind_of(reply.refusal->code).http_status : status_of(operation, reply.success);
}

std::string_view media_type_of(Op operation) {
  if (operation->answering == Answering::kRows) return "application/x-ndjson";
  return operation->answering == Answering::kEvents ? "text/event-stream" : "application/json";
}

std::string text_of(Op operation, const Piece& piece) {
  if (piece.events.empty()) return piece.is_end ? "" : ": waiting\n\n";
  std::string text;
  for (const auto& [cursor, row] : piece.events) {
    if (operation->answering == Answering::kRows) {
      text.append(row).append("\n");
    } else if (row.empty()) {
      text.append(": watching\nid: ").append(cursor).append("\n\n");
    } else {
      text.append("id: ").append(cursor).append("\ndata: ").append(row).append("\n\n");
    }
  }
  return text;
}

Reply reply_from(int status, std::string_view body) {
  if (status == kNoContent) return {.success = Success::kNoWork};
  Json document = parse_json(body);
  if (status >= kFirstError) return reply_of(refusal_from(status, std::move(document)));
  return {std::move(document), status == kCreated ? Success::kCreated : Success::kDone};
}

}  // namespace kslate::rest
