#include <fmt/format.h>

#include "base/text.h"
#include "keystone/commands/commands.h"
#include "keystone/packs.h"
#include "terminal/usage_error.h"

namespace kslate::keystone {
namespace {

namespace fs = std::filesystem;

/// Each source that the flag gives, with its reason.
std::vector<std::pair<std::string, std::string>> sources(const Input& input, std::string_view flag) {
  const std::vector<std::string>& words = input.all(flag);
  std::vector<std::pair<std::string, std::string>> pairs;
  for (size_t index = 0; index < words.size(); index += 2) {
    if (index + 1 == words.size() || is_blank(words[index + 1]) || words[index + 1].starts_with("--")) {
      throw terminal::UsageError(fmt::format("give a reason after {} {}", flag, in_quotes(words[index])));
    }
    pairs.emplace_back(words[index], words[index + 1]);
  }
  return pairs;
}

std::string path_in_repository(const std::string& given) {
  const fs::path path = fs::weakly_canonical(fs::absolute(given)).lexically_relative(fs::canonical(work_tree()));
  if (path.empty() || *path.begin() == "..") throw std::runtime_error(in_quotes(given) + " is outside the repository");
  return path.generic_string();
}

Json describe(Session& session, const Record& pack, bool whole) {
  Json shown = pack.values().add("digest", content_digest(pack));
  if (whole) return shown.add("changed", changed_sources(session, pack));
  shown.erase("content");
  return shown;
}

Outcome pack(const Input& input) {
  Json::Array items;
  for (const auto& [path, reason] : sources(input, "--file"))
    items.push_back(file_item(path_in_repository(path), reason));
  Session session(Workspace::open(), "ctx", {"ctx"}, owner_names());
  Citations cites = Origin(session, input).cites;
  for (const auto& [name, reason] : sources(input, "--record")) {
    const Record record = session.get(class_of(name), id_of(name));
    items.push_back(record_item(session, record, reason));
    cites.push_back({record.name(), std::string(record.digest()), std::string(owner_of_class(class_of(name)).name)});
  }
  if (items.empty()) throw terminal::UsageError("give at least one --file or --record");
  const Record place = session.find("packs", input.text("ID"));
  const Record made = session.create(place, Edit(place).put("content", Json::object({{"items", items}}), cites));
  return {describe(session, made, true), {fmt::format("{}: {}", made.name(), content_digest(made))}};
}

Outcome changes(const Input& input) {
  Session session(Workspace::open(), "ctx", {}, owner_names());
  const Json::Array changed = changed_sources(session, session.get_named("packs", input.text("ID")));
  return {Json::object({{"changed", changed}}), table(changed, {"state", "source"}), changed.empty()};
}

}  // namespace

void add_ctx(Commands& commands) {
  commands.push_back({"ctx",
                      "pack",
                      "Assemble a context pack",
                      {kId,
                       {"--file", "PATH REASON; may be repeated", Argument::kPairs},
                       {"--record", "CLASS/ID REASON; may be repeated", Argument::kPairs},
                       kForGoal,
                       kFromRun},
                      pack});
  commands.push_back({"ctx",
                      "changes",
                      "List a pack's sources that have changed, and exit 1 if there are any",
                      {{"ID", "The pack's id or digest"}},
                      changes});
  add_list_and_show(commands, {{"packs", {"id", "digest"}, describe, owner_names()}});
}

}  // namespace kslate::keystone
