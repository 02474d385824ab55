#pragma once

#include "store/sqlite/database.h"
#include "store/sqlite/packed.h"
#include "store/upkeep.h"

namespace kslate::sqlite {

/// The first columns are record, identity and label.
inline CallerKey caller_key_in(const Query& found) { return {found.text(0), found.text(1), found.text(2)}; }

/// The fourth column is the content.
template <class Content>
void visit_pages(Query found, const CallerKeyPages<Content>& visit) {
  std::map<CallerKey, Content> page;
  while (found.next()) {
    page[caller_key_in(found)] = unpack<Content>(found.text(3));
    if (std::ssize(page) == kCallerKeysPerStep) visit(std::exchange(page, {}));
  }
  if (!page.empty()) visit(page);
}

}  // namespace kslate::sqlite
