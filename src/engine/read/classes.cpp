#include "engine/read/classes.h"

namespace kslate {

api::Identity read_identity(Services& /*services*/, const Pending& pending, const api::Whoami& /*request*/) {
  const Principal& who = pending.who();
  return {who.identity, kStrengths(who.strength), who.detail};
}

api::ClassList list_classes(Services& services, const Pending& pending, const api::ListClasses& /*request*/) {
  const CatalogPtr catalog = services.classes.catalog();
  api::ClassList list;
  for (const auto& [name, definition] : catalog->classes) {
    if (!definition->tombstone && Access(*definition, pending.who()).admitted()) list.classes.push_back(name);
  }
  return list;
}

api::ShownClass read_class(Reading& reading, const api::GetClass& /*request*/) {
  const RecordClass& definition = *reading.definition;
  api::ShownClass shown{spec_of(definition)};
  shown.as_object().insert(shown.as_object().begin(), {{"name", definition.name}, {"revision", definition.revision}});
  if (definition.tombstone) shown.add("tombstone", true);
  return shown;
}

}  // namespace kslate
