#pragma once

#include "api/reads.h"
#include "engine/read/cursors.h"
#include "engine/read/reading.h"

namespace kslate {

/// Makes a read's answer, and adds to the `Shown` the versions that it shows.
using AnswerRead = Json (*)(Services&, Pending&, Shown&);

/// Answers, fits the answer to a model if need be, and stores what a labelled read showed before it replies.
void run_read(Services& services, const PendingPtr& pending, AnswerRead answer);

/// Calls `read`, removing the generation's prefix from the request's cursor and adding it to the answer's `next`.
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

/// Runs a read that `Read` answers. `Read` takes a Reading and the typed request or, if the route names no class, the
/// Services, the Pending and the typed request.
template <class Typed, auto Read>
void start_read(Services& services, const PendingPtr& pending) {
  run_read(services, pending, [](Services& shared, Pending& asked, Shown& shown) {
    if constexpr (Typed::kRoute.names_class()) {
      Reading reading(shared, asked, &shown);
      return to_json(read_page(shared.store, asked.request.as<Typed>(), std::bind_front(Read, std::ref(reading))));
    } else {
      return to_json(read_page(shared.store, asked.request.as<Typed>(),
                               std::bind_front(Read, std::ref(shared), std::cref(asked))));
    }
  });
}

}  // namespace kslate
