#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "keystone/commands/commands.h"
#include "keystone/owners/remarks.h"

namespace kslate::keystone {
namespace {

const std::vector<std::string_view> kKinds{"decision", "todo", "evidence"};
const Argument kAll{"--all", "Also the notes that later ones replace", Argument::kFlag};
const Argument kOnlyKind{"--kind", "Only decision, todo or evidence", Argument::kOptional};

/// Oldest first, each with `replaced_by` if a later one replaces it.
Json::Array notes_in(Session& session) {
  const std::vector<Record> records = session.list("notes");
  const auto successors = successors_among(records);
  Json::Array notes;
  for (const Record& record : records) {
    Json& note = notes.emplace_back(record.values());
    if (successors.contains(record.id())) note.add("replaced_by", successors.at(record.id()));
  }
  return notes;
}

Json note_named(Session& session, const std::string& id) {
  session.get("notes", id);
  const Json::Array notes = notes_in(session);
  return *std::ranges::find(notes, id, [](const Json& note) { return note.text("id"); });
}

Outcome add(const Input& input) {
  const Note note{input.choice("--kind", kKinds), text_in(input), input.text("--replaces")};
  Session session(Workspace::open(), "mem", {"mem"}, {"goal", "run"});
  Citations cites = Origin(session, input).cites;
  const Record place = session.find("notes", input.text("ID"));
  if (input.has("--replaces")) {
    const Json earlier = note_named(session, input.text("--replaces"));
    if (const std::string_view later = earlier.text("replaced_by"); !later.empty() && later != place.id()) {
      throw std::runtime_error(
          fmt::format("{} has already been replaced, by {}; replace that one", earlier.text("id"), later));
    }
    cites.push_back(session.get("notes", earlier.text("id")).cite("note"));
  }
  return reported(session.create(place, Edit(place).put("note", to_json(note), cites)), note.kind);
}

Outcome search(const Input& input) {
  std::vector<std::unique_ptr<RE2>> words;
  for (const std::string& given : input.all("WORDS")) {
    for (const std::string& word : std::vector<std::string>(absl::StrSplit(given, ' ', absl::SkipEmpty()))) {
      words.push_back(std::make_unique<RE2>("(?i)" + RE2::QuoteMeta(word)));
    }
  }
  const std::string kind = input.choice(kOnlyKind.name, kKinds);
  Session session(Workspace::open(), "mem", {}, {"mem"});
  Json::Array notes = notes_in(session);
  std::erase_if(notes, [&](const Json& found) {
    const Json& note = member(found, "note");
    const std::string text = fmt::format("{} {}", found.text("id"), note.text("text"));
    return (found.find("replaced_by") != nullptr && !input.has(kAll.name)) ||
           (input.has(kOnlyKind.name) && note.text("kind") != kind) ||
           !std::ranges::all_of(words, [&](const auto& word) { return RE2::PartialMatch(text, *word); });
  });
  return {Json::object({{"notes", notes}}), input.has(kAll.name)
                                                ? table(notes, {"id", "note.kind", "replaced_by", "note.text"})
                                                : table(notes, {"id", "note.kind", "note.text"})};
}

Outcome show(const Input& input) {
  Session session(Workspace::open(), "mem", {}, {"mem"});
  return {note_named(session, input.text("ID"))};
}

}  // namespace

void add_mem(Commands& commands) {
  commands.push_back({"mem",
                      "add",
                      "Keep a decision, a thing to do, or evidence",
                      {kId,
                       kText,
                       kTextFile,
                       {"--kind", "decision (the default), todo or evidence", Argument::kOptional},
                       {"--replaces", "An earlier note, which is then hidden", Argument::kOptional},
                       kForGoal,
                       kFromRun},
                      add});
  commands.push_back({"mem",
                      "search",
                      "Find the notes that have all the words, in any case",
                      {{"WORDS", "What to look for", Argument::kMany}, kOnlyKind, kAll},
                      search});
  commands.push_back({"mem", "list", "List the notes that stand, oldest first", {kOnlyKind, kAll}, search});
  commands.push_back({"mem", "show", "Show one note", {kId}, show});
}

}  // namespace kslate::keystone
