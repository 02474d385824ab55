#include "engine/catalog/classes.h"

#include <fmt/format.h>

#include "model/refusal.h"
#include "rules/expiry.h"
#include "rules/stops.h"

namespace kslate {
namespace {

constexpr std::string_view kResourceScheme = "kubernetes:";

/// No class can have this name.
constexpr std::string_view kStops = "/stops";

std::vector<std::string> task_names(const RecordClass& definition) {
  std::vector<std::string> names;
  for (const Field& field : definition.fields) {
    if (field.mode == Mode::kTask) names.push_back(field.name);
  }
  return names;
}

/// Sets each field's `indexed_since`. `earlier` is the previous class revision, or null.
void date_indexes(RecordClass& definition, const RecordClass* earlier) {
  // With one task fewer, a record can come to meet a need.
  const bool lost_task = earlier != nullptr && task_names(definition).size() < task_names(*earlier).size();
  for (Field& field : definition.fields) {
    const Field* was = earlier != nullptr ? earlier->field(field.name) : nullptr;
    const bool unchanged = was != nullptr && was->is_indexed() && was->mode == field.mode &&
                           was->order == field.order && was->backoff == field.backoff &&
                           was->max_attempts == field.max_attempts && (!lost_task || field.mode != Mode::kTask);
    field.indexed_since = unchanged ? was->indexed_since : definition.revision;
  }
}

/// The `resource_prefix` that the source begins with; empty if the source is a file.
std::string source_prefix_of(const std::string& source) {
  return source.starts_with(kResourceScheme) ? source.substr(0, source.find('/') + 1) : "";
}

}  // namespace

std::string resource_prefix(const std::string& kubernetes_namespace) {
  return fmt::format("{}{}/", kResourceScheme, kubernetes_namespace);
}

bool is_stop(const ClassRevision& revision) { return revision.name == kStops; }

RecordClass class_in(const ClassRevision& revision) {
  RecordClass definition =
      load_spec(revision.name, node_from_json(parse_json(revision.spec), "stored class " + revision.name));
  definition.revision = revision.revision;
  definition.tombstone = revision.tombstone;
  return definition;
}

Classes::Classes(Store& store) : store_(store) {
  catalog_.set(std::make_shared<Catalog>());
  refresh();
}

CatalogPtr Classes::refresh() {
  const Lock lock(mutex_);
  read_new_revisions();
  return catalog();
}

void Classes::read_new_revisions() {
  auto next = std::make_shared<Catalog>(*catalog());
  for (const ClassRevision& revision : store_.class_revisions(next->version)) {
    next->version = revision.version;
    if (is_stop(revision)) {
      apply_stop(next->stops, from_json<Stop>(parse_json(revision.spec)));
      continue;
    }
    RecordClass definition = class_in(revision);
    date_indexes(definition, next->find(revision.name).get());
    auto& modes = modes_[revision.name];
    for (const Field& field : definition.fields) modes[field.name] = field.mode;
    for (const auto& [name, mode] : modes) {
      if (definition.field(name) == nullptr) definition.former_fields.push_back(name);
    }
    next->classes[revision.name] = std::make_shared<RecordClass>(std::move(definition));
    newest_[revision.name] = revision;
  }
  catalog_.set(std::move(next));
}

void Classes::install(const std::vector<PolicyClass>& policy, const std::string& source) {
  std::set<std::string> names;
  for (const PolicyClass& wanted : policy) names.insert(wanted.definition.name);
  change([&](Plan& plan) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    for (const PolicyClass& wanted : policy) plan_install(wanted, source, false, plan);
    plan_removals([&](const ClassRevision& last) { return last.source == source && !names.contains(last.name); }, plan);
  });
}

void Classes::install_one(const PolicyClass& wanted, const std::string& source, bool adopts) {
  change([&](Plan& plan) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { plan_install(wanted, source, adopts, plan); });
}

void Classes::remove_others(const std::string& source_prefix, const std::set<std::string>& sources) {
  const auto goes = [&](const ClassRevision& last) {
    return source_prefix_of(last.source) == source_prefix && !sources.contains(last.source);
  };
  change([&](Plan& plan) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { plan_removals(goes, plan); });
}

std::optional<int64_t> Classes::revision_from(const std::string& name, const std::string& source) {
  const Lock lock(mutex_);
  const auto last = newest_.find(name);
  if (last == newest_.end() || last->second.tombstone || last->second.source != source) return std::nullopt;
  return last->second.revision;
}

Catalog Classes::preview(const std::vector<PolicyClass>& policy) {
  const Lock lock(mutex_);
  read_new_revisions();
  Plan plan;
  std::set<std::string> names;
  std::set<std::string> sources;
  for (const PolicyClass& wanted : policy) {
    const std::string& name = wanted.definition.name;
    names.insert(name);
    if (newest_.contains(name)) sources.insert(newest_.at(name).source);
    plan_install(wanted, "", false, plan);
  }
  plan_removals([&](const ClassRevision& last) { return sources.contains(last.source) && !names.contains(last.name); },
                plan);
  Catalog next = *catalog();
  for (const ClassRevision& revision : plan.revisions)
    next.classes[revision.name] = std::make_shared<RecordClass>(class_in(revision));
  return next;
}

void Classes::add_stop(const Stop& stop, const std::function<Check(const Catalog&)>& check) {
  change([&](Plan& plan) {
    if (Check refusal = check(*catalog())) throw std::move(*refusal);
    plan.revisions.push_back({.name = std::string(kStops), .spec = compact(to_json(stop))});
    plan.waits_for_writes = true;
  });
}

std::vector<Stop> Classes::all_stops() {
  std::vector<Stop> stops;
  for (const ClassRevision& revision : store_.class_revisions(0)) {
    if (is_stop(revision)) stops.push_back(from_json<Stop>(parse_json(revision.spec)));
  }
  return stops;
}

void Classes::change(const std::function<void(Plan&)>& make_plan) {
  for (bool done = false; !done; refresh()) {
    Plan plan;
    Lock lock(mutex_);
    read_new_revisions();
    make_plan(plan);
    int64_t version = catalog()->version;
    for (ClassRevision& revision : plan.revisions) revision.version = ++version;
    // The lock is released because a batch that holds the store may call `refresh`.
    lock.unlock();
    std::function<void()> guard;
    if (plan.waits_for_writes || !plan.mode_changes.empty()) {
      guard = [&] {
        for (const ModeChange& change : plan.mode_changes) confirm(change);
      };
    }
    done = plan.revisions.empty() || store_.add_class_revisions(plan.revisions, guard);
  }
}

void Classes::plan_install(const PolicyClass& wanted, const std::string& source, bool adopts, Plan& plan) {
  const std::string& name = wanted.definition.name;
  const ClassRevision last = newest_.contains(name) ? newest_.at(name) : ClassRevision{.tombstone = true};
  if (!last.tombstone && !adopts && source_prefix_of(last.source) != source_prefix_of(source)) {
    const std::string source_prefix = source_prefix_of(last.source);
    throw NameTaken(fmt::format(
        "{}: the class {} already comes from {}", wanted.location, name,
        source_prefix.empty() ? "a policy file"
                              : "a SharedContext resource in " + source_prefix.substr(0, source_prefix.size() - 1)));
  }
  std::string spec = compact(spec_of(wanted.definition));
  const bool revised = last.tombstone || last.spec != spec;
  if (revised) check_modes(wanted, plan);
  if (revised || last.source != source) {
    plan.revisions.push_back({0, name, last.revision + (revised ? 1 : 0), source, false, std::move(spec)});
  }
}

void Classes::plan_removals(const std::function<bool(const ClassRevision&)>& goes, Plan& plan) const {
  for (const auto& [name, last] : newest_) {
    if (!last.tombstone && goes(last))
      plan.revisions.push_back({0, name, last.revision + 1, last.source, true, last.spec});
  }
}

void Classes::confirm(const ModeChange& change) {
  const auto written = store_.written_since(change.class_name, change.position);
  const auto has_field = [&](const std::string& record) {
    return std::ranges::any_of(store_.lives(record),
                               [&](const StatePtr& life) { return life->field(change.field).version > 0; });
  };
  if (written ? std::ranges::any_of(*written, has_field) : holds_data(change.class_name, change.field))
    throw ConfigError(change.objection);
}

void Classes::check_modes(const PolicyClass& wanted, Plan& plan) {
  const std::string& name = wanted.definition.name;
  for (const Field& field : wanted.definition.fields) {
    const auto before = modes_[name].find(field.name);
    if (before == modes_[name].end() || before->second == field.mode) continue;
    const ConfigError objection(
        fmt::format("{}: the field {} holds data, so its mode cannot change from {} to {}; add a new field",
                    wanted.field_locations.at(field.name), field.name, kModes(before->second), kModes(field.mode)));
    plan.mode_changes.push_back({name, field.name, store_.log_end(), objection});
    if (holds_data(name, field.name)) throw ConfigError(objection);
  }
}

bool Classes::holds_data(const std::string& class_name, const std::string& field) {
  const Timestamp now = store_.now();
  const ClassPtr definition = catalog()->require(class_name);
  bool found = false;
  for_each_chain(store_, class_name, [&](const ListedChain& chain) {
    const bool readable =
        chain.archived || !chain.state->expired(now) || is_archived_on_expiry(*definition, *chain.state);
    found = found || (readable && chain.state->field(field).version > 0);
  });
  return found;
}

}  // namespace kslate
