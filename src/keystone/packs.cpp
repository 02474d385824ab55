#include "keystone/packs.h"

#include <absl/strings/str_replace.h>

#include "keystone/owners/remarks.h"
#include "model/names.h"
#include "terminal/input.h"

namespace kslate::keystone {
namespace {

/// Null if the source is gone.
Json item_as_it_stands(Session& session, const Json& item) {
  const std::string reason(item.text("reason"));
  if (const Json* path = item.find("file")) {
    return std::filesystem::is_regular_file(work_tree() / path->as_string()) ? file_item(path->as_string(), reason)
                                                                             : Json();
  }
  const Record record = session.find(class_of(item.text("record")), id_of(item.text("record")));
  return record.exists() ? record_item(session, record, reason) : Json();
}

}  // namespace

Json file_item(const std::string& path, const std::string& reason) {
  // A checkout's line endings are not its content.
  const std::string text = absl::StrReplaceAll(terminal::read_text(work_tree() / path), {{"\r\n", "\n"}});
  return Json::object({{"file", path}, {"reason", reason}, {"text", text}});
}

Json record_item(Session& session, const Record& record, const std::string& reason) {
  Json values = record.values();
  // What differs between two stores with the same content, or is only a change's bookkeeping.
  for (const char* name : {"id", "record", "created_at"}) values.erase(name);
  for (const std::string& list : record.lists()) {
    if (list != "landed") values.add(list, session.entry_values(record, list));
  }
  if (class_of(record.name()) == "notes") {
    const auto successors = successors_among(session.list("notes"));
    if (successors.contains(record.id())) values.set("replaced_by", successors.at(record.id()));
  }
  return Json::object({{"record", record.name()}, {"reason", reason}, {"values", std::move(values)}});
}

Json::Array changed_sources(Session& session, const Record& pack) {
  Json::Array changed;
  for (const Json& item : pack.value("content").at("items").as_array()) {
    std::string_view state;
    try {
      const Json now = item_as_it_stands(session, item);
      if (now != item) state = now.is_null() ? "missing" : "changed";
    } catch (const std::runtime_error&) {
      // A file that is no longer text, or a store that is gone.
      state = item.find("file") != nullptr ? "changed" : "missing";
    }
    const std::string_view source = item.text(item.find("file") != nullptr ? "file" : "record");
    if (!state.empty()) changed.push_back(Json::object({{"source", source}, {"state", state}}));
  }
  return changed;
}

}  // namespace kslate::keystone
