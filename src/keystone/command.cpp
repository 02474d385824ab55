#include "keystone/command.h"

#include <fmt/format.h>

#include <algorithm>

#include "keystone/running/job.h"

namespace kslate::keystone {
namespace {

const Listing& chosen(const std::vector<Listing>& listings, const Input& input) {
  std::vector<std::string_view> names(listings.size());
  std::ranges::transform(listings, names.begin(), &Listing::class_name);
  return *std::ranges::find(listings, input.choice("--class", names), &Listing::class_name);
}

Session session_for(const Listing& listing) {
  Owners reads = listing.also_reads;
  reads.push_back(owner_of_class(listing.class_name).name);
  return {Workspace::open(), reads.back(), {}, reads};
}

/// Without `--class`, the first that has the id.
const Listing& holding(const std::vector<Listing>& listings, const Input& input) {
  const auto has_it = [&](const Listing& listing) {
    return session_for(listing).find(listing.class_name, input.text("ID")).exists();
  };
  const auto found =
      listings.size() == 1 || input.has("--class") ? listings.end() : std::ranges::find_if(listings, has_it);
  return found == listings.end() ? chosen(listings, input) : *found;
}

Json described(Session& session, const Listing& listing, const Record& record, bool whole) {
  return listing.describe ? listing.describe(session, record, whole) : record.values();
}

Outcome list(const Listing& listing) {
  Session session = session_for(listing);
  Json::Array items;
  for (const Record& record : session.list(listing.class_name))
    items.push_back(described(session, listing, record, false));
  return {Json::object({{std::string(listing.class_name), items}}), table(items, listing.columns)};
}

Outcome show(const Listing& listing, const std::string& name) {
  Session session = session_for(listing);
  const Record record = session.get_named(listing.class_name, name);
  return {described(session, listing, record, true)};
}

}  // namespace

Outcome carry_out(const Command& command, const Input& input) {
  if (const std::string inside = command.caller == kPerson ? enclosing_record(Workspace::locate()) : "";
      !inside.empty()) {
    throw Refusal(Code::kScopeDenied,
                  fmt::format("only a person may run `keystone {}{}{}`, and this is a part of {}. Finish your own "
                              "work, and leave it to them",
                              command.group, command.group.empty() ? "" : " ", command.name, inside));
  }
  return command.run(input);
}

void add_list_and_show(Commands& commands, const std::vector<Listing>& listings) {
  const Owner& owner = owner_of_class(listings.front().class_name);
  std::vector<Argument> arguments;
  if (listings.size() > 1)
    arguments.push_back(
        {"--class", "Another of the owner's classes; `keystone policy` shows them", Argument::kOptional});
  commands.push_back({owner.name, "list", "List the records, oldest first", arguments,
                      [listings](const Input& input) { return list(chosen(listings, input)); }});
  arguments.push_back({"ID", "The record"});
  commands.push_back({owner.name, "show", "Show one record", arguments,
                      [listings](const Input& input) { return show(holding(listings, input), input.text("ID")); }});
}

Json values_with(Session& session, const Record& record, const std::vector<std::string_view>& lists) {
  Json values = record.values();
  for (const std::string_view field : lists) values.add(field, session.entry_values(record, field));
  return values;
}

}  // namespace kslate::keystone
