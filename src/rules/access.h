#pragma once

#include <string_view>
#include <vector>

#include "model/record_class.h"
#include "model/refusal.h"
#include "model/row.h"

namespace kslate {

/// Whether the identity fits the pattern, in which `*` is exactly one `/`-separated segment.
bool identity_matches(std::string_view pattern, std::string_view identity);

/// One caller's rights in one class: the union of its roles. Must not outlive the class.
class Access {
 public:
  Access(const RecordClass& definition, const Principal& who);

  const std::vector<const Role*>& roles() const { return roles_; }
  bool admitted() const { return reads_everything_ || !roles_.empty(); }
  bool holds(std::string_view role) const;

  bool can_read(std::string_view field) const { return reads_everything_ || grants(&Role::read, field); }
  bool can_write(std::string_view field) const { return grants(&Role::write, field); }
  bool can_claim(std::string_view field) const { return grants(&Role::claim, field); }
  bool can_request(std::string_view field) const { return grants(&Role::request, field); }
  bool can_spend(std::string_view field) const { return grants(&Role::spend, field); }
  bool writes_any_field() const {
    return std::ranges::any_of(roles_, [](const Role* role) { return !role->write.empty(); });
  }
  bool can_control(std::string_view field) const { return grants(&Role::control, field); }
  bool can_delete() const { return std::ranges::any_of(roles_, &Role::deletes); }
  bool can_stop() const { return std::ranges::any_of(roles_, &Role::stops); }
  bool can_redact() const { return std::ranges::any_of(roles_, &Role::redact); }
  /// Whether the caller may read all of the class's fields, former fields included.
  bool can_read_every_field() const;
  bool can_see(const Row& row) const;

  /// The role that a checkpoint call is for: `named`, or else the caller's only role. Throws MALFORMED if it needs a
  /// name.
  std::string checkpoint_role(std::string_view named) const;

 private:
  bool grants(FieldList Role::* list, std::string_view field) const;

  const RecordClass& definition_;
  bool reads_everything_;
  std::vector<const Role*> roles_;
};

/// WEAK_IDENTITY if the caller's credential is below the minimum strength: the field's if it sets one, else the
/// class's.
Check check_strength(const RecordClass& definition, const Field* field, const Principal& who);

Refusal no_role_in(const RecordClass& definition, const Principal& who);
/// A SCOPE_DENIED refusal. `action` completes "X may not …".
Refusal scope_denied(const Principal& who, std::string_view action);

}  // namespace kslate
