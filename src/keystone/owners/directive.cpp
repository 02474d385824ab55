#include "keystone/owners/directive.h"

#include <fmt/format.h>

namespace kslate::keystone {

std::string Content::text() const {
  std::string whole = instructions;
  for (const std::string& reason : reworks) whole += "\n\nThe work was sent back, for this reason:\n" + reason;
  return whole;
}

Directive Directive::of(Record record) {
  return {.id = record.id(),
          .state = record.text("state"),
          .content = record.decoded<Content>("content").value_or(Content()),
          .digest = content_digest(record),
          .where = record.decoded<Assignment>("assignment").value_or(Assignment()),
          .is_approved = record.cites("approval", record.cite("content")),
          .approver = record.text("approval", "by"),
          .record = std::move(record)};
}

void Directive::require_open() const {
  if (!is_open()) throw std::runtime_error(fmt::format("the directive {} is {}", id, state));
}

}  // namespace kslate::keystone
