#include "keystone/command.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "cli/input.h"
#include "cli/usage_error.h"

namespace kslate::keystone {
namespace {

using cli::UsageError;

constexpr double kLargestAmount = 1e12;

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
  const Record record = session.get(listing.class_name, listing.resolve ? listing.resolve(session, name) : name);
  return {described(session, listing, record, true)};
}

}  // namespace

const std::vector<std::string>& Input::all(std::string_view name) const {
  static const std::vector<std::string> none;
  const auto found = given_.find(name);
  return found == given_.end() ? none : found->second;
}

std::string Input::text(std::string_view name, std::string_view otherwise) const {
  return has(name) ? all(name).front() : std::string(otherwise);
}

std::optional<int64_t> Input::count(std::string_view name) const {
  const std::optional<int64_t> value = parse_integer(text(name));
  if (has(name) && value.value_or(-1) < 0)
    throw UsageError(fmt::format("{} must be a whole number of 0 or more", name));
  return value;
}

std::optional<double> Input::amount(std::string_view name) const {
  if (!has(name)) return std::nullopt;
  double value = 0;
  if (!absl::SimpleAtod(text(name), &value) || std::isnan(value) || value < 0 || value > kLargestAmount) {
    throw UsageError(fmt::format("{} must be a number of 0 or more, such as 2.50", name));
  }
  return value;
}

int64_t Input::seconds(std::string_view name, std::string_view otherwise) const {
  const int64_t value = parse_duration(text(name, otherwise)).value_or(Duration()) / std::chrono::seconds(1);
  if (value < 1) throw UsageError(fmt::format("{} must be a duration of a second or more, such as 30m", name));
  return value;
}

std::string Input::choice(std::string_view name, const std::vector<std::string_view>& choices) const {
  std::string value = text(name, choices.front());
  if (std::ranges::count(choices, value) == 0)
    throw UsageError(fmt::format("{} must be one of: {}", name, fmt::join(choices, ", ")));
  return value;
}

std::string Input::prose() const {
  if (has(kText.name) == has(kTextFile.name)) throw UsageError("give TEXT, - for standard input, or --file");
  std::string value = text(kText.name);
  if (value == "-" || has(kTextFile.name)) {
    value = absl::StrReplaceAll(cli::read_text(text(kTextFile.name, "-")), {{"\r\n", "\n"}});
    if (value.ends_with('\n')) value.pop_back();
  }
  if (is_blank(value)) throw UsageError("the text is empty");
  return value;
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
