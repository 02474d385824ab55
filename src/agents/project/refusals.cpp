#include "agents/project/refusals.h"

#include <fmt/format.h>

#include <set>

#include "agents/project/policy.h"
#include "agents/project/project.h"
#include "agents/project/records.h"
#include "api/reads.h"
#include "model/row.h"

namespace kslate::agents {
namespace {

constexpr size_t kShown = 5;
constexpr int kMostPages = 10;
constexpr std::chrono::hours kPeriod{24};

/// The newest row of each agent and file, for the latest few.
Json::Array latest_rows(Client& client, std::string_view field, std::string_view outcome) {
  Call call{
      .op = op<api::ClassHistory>(),
      .class_name = kFilesClass,
      .members = Json::object({{"field", field}, {"outcome", outcome}, {"since", to_json(system_now() - kPeriod)}})};
  std::set<std::pair<std::string, std::string>> seen;
  Json::Array rows;
  for (int pages = 0; pages < kMostPages && rows.size() < kShown; ++pages) {
    const Json page = client.ask(call);
    for (const Json& row : page.at("rows").as_array()) {
      if (seen.emplace(row.text("author"), row.text("record")).second) rows.push_back(row);
    }
    if (page.text("next").empty()) break;
    call.members.set("cursor", page.at("next"));
  }
  return rows;
}

/// The last applied row of a field before `row`; an empty object if there is none.
Json standing_before(Client& client, const Json& row, std::string_view field) {
  const Json filter = Json::object(
      {{"epoch", row.at("epoch")}, {"from", row.at("seq")}, {"field", field}, {"outcome", kApplied}, {"limit", 1}});
  const Json::Array rows =
      client.ask(call_with(op<api::History>(), row.text("record"), "", filter)).at("rows").as_array();
  return rows.empty() ? Json::object() : rows.front();
}

std::string reason_of(Client& client, const Json& row) {
  const std::string_view id = id_of(row.text("record"));
  if (row.text("field") == "refusals")
    return row.find("value") != nullptr ? std::string(row.text("value")) : fmt::format("{} had changed", id);
  const Json about_row = standing_before(client, row, "about");
  const Json about = about_row.find("value") != nullptr ? about_row.at("value") : Json::object({{"path", id}});
  return fmt::format("{} was held by {}{}{}", about.text("path"),
                     name_of(standing_before(client, row, "hold").text("owner")),
                     about.text("task").empty() ? "" : " for the task ", about.text("task"));
}

}  // namespace

std::vector<RefusedEdit> latest_refusals(Client& client) {
  // The gateway refuses a claim of a held file. The guard refuses a stale edit itself, and notes that in `refusals`.
  Json::Array rows = latest_rows(client, "hold", kind_of(Code::kHeld).name);
  std::ranges::move(latest_rows(client, "refusals", kApplied), std::back_inserter(rows));
  const auto time_of = [](const Json& row) { return from_json<Timestamp>(row.at("at")); };
  std::ranges::sort(rows, std::greater(), time_of);
  rows.resize(std::min(rows.size(), kShown));
  std::vector<RefusedEdit> refusals;
  for (const Json& row : rows) refusals.push_back({time_of(row), name_of(row.text("author")), reason_of(client, row)});
  return refusals;
}

}  // namespace kslate::agents
