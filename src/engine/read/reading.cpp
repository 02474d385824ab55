#include "engine/read/reading.h"

#include "engine/chains/rows.h"
#include "rules/admit.h"
#include "rules/expiry.h"

namespace kslate {

Reading::Reading(Services& services, const Pending& pending, const std::string& class_name, Shown* shown)
    : store(services.store),
      catalog(services.classes.catalog()),
      definition(catalog->require(class_name)),
      who(pending.who()),
      target(pending.request.target),
      by_model(pending.request.by_model),
      page_bytes(pending.caller.page_bytes),
      access(*definition, who),
      values(services.values),
      signing_keys(services.signing_keys),
      shown_(by_model || !pending.request.label.empty() ? shown : nullptr) {
  if (!access.admitted()) throw no_role_in(*definition, who);
  if (pending.request.op->names_record()) check_id(target.id);
  if (pending.request.fault) throw Refusal(*pending.request.fault);
  time = store.time();
  if (shown_ != nullptr) shown_->at = time.now;
}

bool Reading::can_read(std::string_view record, std::string_view field) const {
  const ClassPtr its_class = catalog->find(class_of(record));
  return its_class && Access(*its_class, who).can_read(field);
}

const Field& Reading::readable_field(std::string_view name) const {
  const Field& field = known_field(*definition, name);
  if (!access.can_read(name)) throw scope_denied(who, "read " + field.name).locate("", name);
  return field;
}

std::vector<const Field*> Reading::readable_fields() const {
  std::vector<const Field*> fields;
  for (const Field& field : definition->fields) {
    if (access.can_read(field.name)) fields.push_back(&field);
  }
  return fields;
}

StatePtr Reading::live_chain_of(const std::string& record) const { return if_live(store.current(record)); }

StatePtr Reading::premised_chain(const std::string& record) const {
  const auto found = premised.find(record);
  return found == premised.end() ? live_chain_of(record) : if_live(found->second);
}

StatePtr Reading::if_live(StatePtr chain) const {
  if (!chain || chain->expired(time.now)) return nullptr;
  check_intact(*chain);
  return chain;
}

StatePtr Reading::readable_chain(const ChainName& name) const {
  if (!catalog->find(class_of(name.record))) return nullptr;
  StatePtr chain = live_chain_of(name.record);
  return chain && chain->epoch == name.epoch ? chain : archive(name);
}

StatePtr Reading::archive(const ChainName& name) const {
  const auto& [record, epoch] = name;
  check_short_text("epoch", epoch);
  StatePtr chain = store.current(record);
  const bool awaits_worker =
      chain && chain->expired(time.now) && is_archived_on_expiry(*catalog->find(class_of(record)), *chain);
  if (!awaits_worker || (!epoch.empty() && epoch != chain->epoch)) chain = store.archived(record, epoch);
  if (chain) check_intact(*chain);
  return chain;
}

bool Reading::shows(const Row& row) {
  if (!access.can_see(row)) return false;
  if (!definition->ttl) return true;
  const auto [kept, is_new] = kept_.try_emplace({row.record, row.epoch});
  if (is_new) kept->second = time.now < kept_until(store, *definition, kept->first);
  return kept->second;
}

void Reading::throw_not_found() const {
  throw Refusal(Code::kNotFound, "there is no such record; its first write creates it");
}

void Reading::note_shown(const RecordState* state, const std::string& field, ShownField version) const {
  if (shown_ == nullptr) return;
  ShownRecord& record = shown_->records[state != nullptr ? state->record : target.record()];
  if (state != nullptr) {
    record.epoch = state->epoch;
    record.record_version = state->record_version;
  }
  record.fields[field] = version;
}

void Reading::note_left_out(const std::string& record) const {
  if (shown_ != nullptr) shown_->records.erase(record);
}

}  // namespace kslate
