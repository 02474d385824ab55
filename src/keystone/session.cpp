#include "keystone/session.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/format.h>

#include "base/environment.h"
#include "base/text.h"
#include "client/embedded/embedded_client.h"
#include "model/limits.h"
#include "store/sqlite/sqlite_store.h"

namespace kslate::keystone {
namespace {

Principal local_principal(std::string_view actor) {
  return {.identity = local_identity(actor), .detail = Json::object({{"user", user_name()}})};
}

std::unique_ptr<Client> open_for_writing(const Workspace& workspace, const Owner& owner, std::string_view actor) {
  return embedded_client(await_sqlite_store(workspace.folder_of(owner.name)), local_principal(actor),
                         load_policy({{std::string(owner.name), policy_of(owner)}}));
}

ClientCredentials credentials_of(std::string_view actor) {
  ClientCredentials credentials = credentials_from_environment();
  const std::string own = environment(("KEYSTONE_TOKEN_" + absl::AsciiStrToUpper(std::string(actor))).c_str());
  if (own.empty()) return credentials;
  credentials.token = std::string(absl::StripAsciiWhitespace(own));
  credentials.token_file.clear();
  return credentials;
}

}  // namespace

Edit& Edit::put(std::string_view field, Json value, const Citations& cites) {
  const auto earlier = std::ranges::count_if(writes_, [&](const Json& write) { return write.text("field") == field; });
  return add(ops::kPut, field,
             Json::object({{"value", std::move(value)}, {"expected_version", as_read_.version(field) + earlier}}),
             cites);
}

Edit& Edit::append(std::string_view field, Json value, const Citations& cites) {
  return add(ops::kAppend, field, Json::object({{"value", std::move(value)}}), cites);
}

Edit& Edit::add(std::string_view op, std::string_view field, Json members, const Citations& cites) {
  members.add("op", op).add("record", record()).add("field", field);
  Citations named = cites;
  for (Citation& citation : named) {
    if (citation.store == owner_of_class(class_of(record())).name) citation.store.clear();
  }
  if (!named.empty()) members.add("cites", to_json(named));
  writes_.push_back(std::move(members));
  return *this;
}

Edit& Edit::resting_on(std::string_view field, std::string_view kind) {
  const Json* declared = writes_.back().find("based_on");
  Json::Array premises = declared == nullptr ? Json::Array() : declared->as_array();
  premises.push_back(to_json(Premise{std::string(field), as_read_.version(field), std::string(kind)}));
  writes_.back().set("based_on", std::move(premises));
  return *this;
}

Session::Session(Workspace workspace, std::string_view actor, const Owners& writes, const Owners& reads)
    : workspace_(std::move(workspace)), actor_(actor) {
  for (const Owner& owner : owners()) {
    const bool written = std::ranges::count(writes, owner.name) > 0;
    if (!written && std::ranges::count(reads, owner.name) == 0) continue;
    Held& held = held_[owner.name];
    if (written && workspace_.gateway_of(owner.name).empty()) {
      held.client = open(owner.name, true);
    } else if (std::filesystem::is_directory(workspace_.folder_of(owner.name))) {
      held.lock = std::make_unique<File>(workspace_.folder_of(owner.name), O_RDONLY | O_DIRECTORY);
      held.lock->lock(written ? File::kExclusive : File::kShared);
    }
  }
}

std::unique_ptr<Client> Session::open(std::string_view owner, bool writes) const {
  if (const std::string url = workspace_.gateway_of(owner); !url.empty())
    return http_client(url, credentials_of(actor_));
  if (!workspace_.has_local_store(owner)) {
    throw std::runtime_error(fmt::format("the store of {} is missing from {}; restore it from a backup", owner,
                                         workspace_.folder_of(owner).string()));
  }
  if (writes) return open_for_writing(workspace_, owner_named(owner), actor_);
  return embedded_client(open_sqlite_snapshot(workspace_.folder_of(owner)));
}

Client& Session::store(std::string_view owner) {
  const auto found = held_.find(owner);
  if (found == held_.end()) throw std::logic_error(fmt::format("{} did not lock the store of {}", actor_, owner));
  if (!found->second.client) found->second.client = open(owner, false);
  return *found->second.client;
}

Json Session::ask(const Call& call) { return store(owner_of_class(call.class_name).name).ask(call); }

Record Session::find(std::string_view class_name, std::string_view id) {
  if (id.empty() || id.find('/') != std::string_view::npos) {
    throw std::runtime_error(
        fmt::format("{} cannot name a {}: an id is not empty, and has no /", in_quotes(id), noun_of(class_name)));
  }
  const std::string name = record_name(class_name, id);
  Client& client = store(owner_of_class(class_name).name);
  Reply reply = client.send(call_on(op<api::GetRecord>(), name), {});
  if (reply.refused_with(Code::kNotFound)) {
    // A gateway without the class says NOT_FOUND too, and that must not pass for an empty store.
    client.ask({.op = op<api::GetClass>(), .class_name = std::string(class_name)});
    return {name, nullptr};
  }
  if (reply.refusal) throw std::move(*reply.refusal);
  return {name, std::move(reply.answer)};
}

Record Session::get(std::string_view class_name, std::string_view id) {
  Record found = find(class_name, id);
  if (found.exists()) return found;
  const Owner& owner = owner_of_class(class_name);
  throw Refusal(
      Code::kNotFound,
      fmt::format("there is no {} {}; see `keystone {} list{}`", noun_of(class_name), in_quotes(id), owner.name,
                  owner.classes.front().name == class_name ? "" : fmt::format(" --class {}", class_name)));
}

Record Session::get_named(std::string_view class_name, const std::string& name) {
  std::vector<std::string> ids;
  for (const Record& record : name.starts_with("sha256:") ? list(class_name) : std::vector<Record>()) {
    if (content_digest(record) == name) ids.push_back(record.id());
  }
  // A pack is all content, so any with that digest will do.
  if (ids.size() > 1 && class_name != "packs")
    throw std::runtime_error(fmt::format("several have that content; name one of: {}", fmt::join(ids, ", ")));
  return get(class_name, ids.empty() ? name : ids.front());
}

std::vector<Record> Session::list(std::string_view class_name, const Json& where) {
  Call call{.op = op<api::ListRecords>(), .class_name = std::string(class_name)};
  if (!where.is_null()) call.members.add("where", where);
  std::vector<Record> records;
  store(owner_of_class(class_name).name).for_each(call, "records", [&](const Json& shown) {
    records.emplace_back(std::string(shown.text("record")), shown);
  });
  return records;
}

Json::Array Session::entries(const Record& record, std::string_view field) {
  Call call = call_on(op<api::GetField>(), record.name(), field);
  Json::Array all;
  while (std::ssize(all) < record.count(field)) {
    call.members = Json::object({{"after", all.empty() ? Json(0) : all.back().at("version")},
                                 {"limit", record.count(field) - std::ssize(all)}});
    const Json page = ask(call);
    if (page.at("entries").as_array().empty()) break;
    std::ranges::copy(page.at("entries").as_array(), std::back_inserter(all));
  }
  return all;
}

Json::Array Session::entry_values(const Record& record, std::string_view field) {
  Json::Array all = entries(record, field);
  for (Json& entry : all) entry = Json(member(entry, "value"));
  return all;
}

Record Session::commit(const Edit& edit) {
  const std::string_view class_name = class_of(edit.record());
  if (const std::string_view id = id_of(edit.record()); id.starts_with('-') || id.starts_with("sha256:")) {
    throw std::runtime_error(
        fmt::format("{} cannot be an id, since it would be taken for a flag or a digest", in_quotes(id)));
  }
  const Call call{.op = op<api::Transaction>(), .members = Json::object({{"writes", edit.writes()}})};
  // So that a local store takes no more than a gateway would.
  if (compact(call.members).size() > limits::kBodyBytes) {
    throw Refusal(Code::kTooLarge,
                  fmt::format("a {} may hold up to {} bytes as JSON", noun_of(class_name), limits::kBodyBytes));
  }
  store(owner_of_class(class_name).name).ask(call);
  return find(class_name, id_of(edit.record()));
}

Record Session::create(const Record& place, const Edit& edit) {
  if (!place.exists()) return commit(edit);
  for (const Json& write : edit.writes()) {
    const std::string_view field = write.text("field");
    if (field == "state" || place.value(field) == write.at("value")) continue;
    throw std::runtime_error(fmt::format("the {} {} exists, and its {} differs; choose another id",
                                         noun_of(class_of(place.name())), in_quotes(place.id()), field));
  }
  return place;
}

void create_store(const Workspace& workspace, const Owner& owner) { open_for_writing(workspace, owner, owner.name); }

}  // namespace kslate::keystone
