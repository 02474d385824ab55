#pragma once

#include <functional>

#include "model/refusal.h"

namespace kslate {

/// One row of a stream.
struct Event {
  /// The cursor from which a watch can resume after this event. Empty in an export.
  std::string cursor;
  /// The row as JSON text, which is printed once for all watchers. Empty in a watch's first event.
  std::string row;
};

/// The next part of a stream. A watch that has been quiet for a while gets a piece with no events.
struct Piece {
  std::vector<Event> events;
  /// The stream has ended, and this piece has no events.
  bool is_end = false;
  /// Why the stream broke off.
  Check refusal;

  /// Roughly how many bytes it takes in memory.
  size_t weight() const {
    size_t total = 0;
    for (const Event& event : events) total += event.cursor.size() + event.row.size();
    return total;
  }
};

/// Asks for the stream's next piece. The callback is called once, on any thread.
using Stream = std::function<void(std::function<void(Piece)>)>;

enum class Success { kDone, kCreated, kNoWork };

/// The outcome of a request: a refusal, a stream, or an answer.
struct Reply {
  /// The operation's typed answer, encoded. Null if there is none.
  Json answer;
  Success success = Success::kDone;
  Check refusal;
  Stream stream;

  bool refused_with(Code code) const { return refusal && refusal->code == code; }
  /// The refusal or the answer, as callers see it.
  Json document() && { return refusal ? refusal->body() : std::move(answer); }
  /// Roughly how many bytes it takes in memory.
  size_t weight() const { return refusal ? refusal->message.size() + weight_of(refusal->details) : weight_of(answer); }
};

inline Reply reply_of(Refusal refusal) { return {.refusal = std::move(refusal)}; }

/// Takes a request's reply. It is called once, on any thread, and must not block or throw.
using Deliver = std::function<void(Reply)>;

}  // namespace kslate
