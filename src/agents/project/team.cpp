#include "agents/project/team.h"

#include <fmt/format.h>

#include "agents/project/policy.h"
#include "agents/project/project.h"
#include "agents/project/records.h"
#include "api/writes.h"
#include "base/text.h"

namespace kslate::agents {

std::vector<Teammate> list_team(Client& client) {
  const Json present = Json::object({{"presence", Json::object({{"in", Json::Array{"held", "lapsed"}}})}});
  std::vector<Teammate> team;
  for (const Json& record : list_records(client, kAgentsClass, present, "presence,about")) {
    team.push_back({std::string(id_of(record.text("record"))),
                    field_in(record, "presence").text("state") == "held" ? "active" : "idle",
                    std::string(value_in(record, "about").text("tree"))});
  }
  const auto holder_of = [&](const Json& record, std::string_view field) {
    return std::ranges::find(team, name_of(field_in(record, field).text("owner")), &Teammate::name);
  };
  for (const Json& task : list_records(client, kTasksClass, Json::object({{"work", "held"}}), "work")) {
    if (const auto holder = holder_of(task, "work"); holder != team.end()) holder->task = id_of(task.text("record"));
  }
  for (const Json& file : list_records(client, kFilesClass, Json::object({{"hold", "held"}}), "hold,about")) {
    if (const auto holder = holder_of(file, "hold"); holder != team.end())
      holder->files.emplace_back(value_in(file, "about").text("path"));
  }
  return team;
}

std::vector<std::string> list_stopped(Client& client) {
  Reply reply = client.send({.op = op<api::ListStops>()}, {});
  if (reply.refused_with(Code::kScopeDenied)) return {};
  if (reply.refusal) throw std::move(*reply.refusal);
  std::vector<std::string> identities;
  for (const Json& stop : reply.answer.at("stops").as_array()) {
    if (stop.text("instance").empty()) identities.emplace_back(stop.text("identity"));
  }
  return identities;
}

std::vector<std::string> tell(Client& client, std::string_view sender, const std::string& to, const std::string& text) {
  if (!is_utf8(text) || is_blank(text)) throw malformed("the message must be some text, in UTF-8");
  if (text.size() > kMessageBytes) throw malformed(fmt::format("a message may have up to {} bytes", kMessageBytes));
  std::vector<std::string> names;
  std::vector<std::string> others;
  for (const Teammate& member : list_team(client)) {
    if (member.name == sender) continue;
    const bool is_meant = to == "all" || to == member.name || (!to.empty() && to == member.task);
    (is_meant ? names : others).push_back(member.name);
  }
  if (names.empty() && others.empty()) throw Refusal(Code::kNotFound, "no agent is running that could be told");
  if (names.empty()) {
    throw Refusal(Code::kNotFound, fmt::format("{} is neither an agent nor a task that one holds; the agents are: {}",
                                               in_quotes(to), some_of({others.begin(), others.end()})));
  }
  for (const std::string& name : names)
    client.ask(call_with(op<api::Append>(), record_name(kAgentsClass, name), "inbox", Json::object({{"value", text}})));
  return names;
}

}  // namespace kslate::agents
