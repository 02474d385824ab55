#include "rules/stops.h"

#include <fmt/format.h>

#include "base/text.h"
#include "rules/access.h"

namespace kslate {

Check check_not_stopped(const Catalog& catalog, std::string_view identity, std::string_view name) {
  const auto stop = std::ranges::find_if(catalog.stops, [&](const Stop& its) { return its.covers(identity, name); });
  if (stop == catalog.stops.end()) return {};
  return Refusal(Code::kStopped,
                 fmt::format("{} has stopped {}{}; end your work", stop->author, identity,
                             stop->instance.empty() ? "" : " as the instance " + in_quotes(stop->instance)),
                 Json::object({{"author", stop->author}, {"at", to_json(stop->at)}, {"evidence", stop->evidence}}));
}

bool stops_any(const Catalog& catalog, const Principal& who) {
  return std::ranges::any_of(catalog.classes, [&](const auto& entry) {
    return !entry.second->tombstone && Access(*entry.second, who).can_stop();
  });
}

Check check_may_stop(const Catalog& catalog, const Principal& who, const Stop& stop) {
  if (!stops_any(catalog, who)) return scope_denied(who, "stop anyone");
  if (stop.identity == who.identity && stop.instance.empty())
    return malformed("you could not undo a stop of your own identity; name an instance, or use another key");
  const Principal stopped{.identity = stop.identity};
  bool has_role = false;
  for (const auto& [name, definition] : catalog.classes) {
    if (definition->tombstone || !Access(*definition, stopped).admitted()) continue;
    has_role = true;
    if (const Access access(*definition, who); !access.can_stop()) {
      const std::string place = access.admitted() ? "the class " + name : "a class in which it has no role itself";
      return Refusal(Code::kScopeDenied, fmt::format("{} has a role where {} lacks `stop: true`: in {}", stop.identity,
                                                     who.identity, place));
    }
    if (auto refusal = check_strength(*definition, nullptr, who)) return refusal;
    // A stop releases claims, which a weaker credential could not do by itself.
    for (const Field& field : definition->fields) {
      if (auto refusal = check_strength(*definition, field.mode == Mode::kTask ? &field : nullptr, who)) return refusal;
    }
  }
  if (has_role || stop.lifted) return {};
  return Refusal(Code::kNotFound, fmt::format("{} has no role in any class; check its name", stop.identity));
}

Check check_lifting(const std::vector<Stop>& in_force, const Stop& lifting, std::optional<Timestamp> seen) {
  const Stop* newest = nullptr;
  for (const Stop& stop : in_force) {
    const bool ends = lifting.covers(stop.identity, stop.instance);
    if (!ends && stop.covers(lifting.identity, lifting.instance))
      return malformed("a wider stop covers that instance; lift that one");
    if (ends && (newest == nullptr || stop.at > newest->at)) newest = &stop;
  }
  if (newest == nullptr) return Refusal(Code::kNotFound, "there is no such stop in force");
  if (!seen || newest->at == *seen) return {};
  return Refusal(Code::kStale, fmt::format("{} has stopped it again since you looked, saying {}", newest->author,
                                           in_quotes(newest->evidence)));
}

void apply_stop(std::vector<Stop>& in_force, const Stop& stop) {
  std::erase_if(in_force, [&](const Stop& earlier) {
    return stop.lifted ? stop.covers(earlier.identity, earlier.instance)
                       : earlier.identity == stop.identity && earlier.instance == stop.instance;
  });
  if (!stop.lifted) in_force.push_back(stop);
}

}  // namespace kslate
