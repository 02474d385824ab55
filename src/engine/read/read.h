#pragma once

#include "api/reads.h"
#include "engine/read/cursors.h"
#include "engine/read/reading.h"

namespace kslate {

/// Makes a read's answer, and adds to the `Shown` the versions that it shows.
using AnswerRead = Json (*)(Services&, Pending&, Shown&);

/// Answers, fits the answer to a model if need be, and stores what a labelled read showed before it replies.
void run_read(Services& services, const PendingPtr& pending, AnswerRead answer);

/// Calls `read` with a cursor that means something to the store, and gives out one that fits no other generation of it.
template <class Typed>
typename Typed::Answer read_page(OriginStore& store, Typed& typed, const auto& read) {
  if constexpr (std::is_base_of_v<api::Paged, Typed>) {
    std::optional<std::string> prefix;
    if (!typed.cursor.empty()) typed.cursor = without_prefix(typed.cursor, prefix.emplace(cursor_prefix(store)));
    typename Typed::Answer page = read(typed);
    if (!page.next.empty()) page.next.insert(0, prefix ? *prefix : cursor_prefix(store));
    return page;
  } else {
    return read(typed);
  }
}

/// `Read` takes a Reading and the typed request. For an operation on no one class, it takes the Services and the caller
/// in place of the Reading.
template <class Typed, auto Read>
void start_read(Services& services, const PendingPtr& pending) {
  run_read(services, pending, [](Services& shared, Pending& asked, Shown& shown) {
    if constexpr (Typed::kRoute.names_class()) {
      Reading reading(shared, asked, &shown);
      return to_json(read_page(shared.store, asked.request.as<Typed>(), std::bind_front(Read, std::ref(reading))));
    } else {
      return to_json(read_page(shared.store, asked.request.as<Typed>(),
                               std::bind_front(Read, std::ref(shared), std::cref(asked.who()))));
    }
  });
}

}  // namespace kslate
