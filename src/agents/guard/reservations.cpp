#include "agents/guard/reservations.h"

#include <fmt/format.h>

#include <span>

#include "agents/project/policy.h"
#include "agents/project/records.h"
#include "api/writes.h"
#include "base/crypto.h"
#include "base/process.h"
#include "base/text.h"
#include "model/limits.h"

namespace kslate::agents {
namespace {

constexpr size_t kPathBytes = 220;
constexpr size_t kPathHashDigits = 16;
constexpr size_t kTreeDigits = 8;

/// What the ids of one path have in common: the path with `:` for `/`, and then `@`.
std::string id_opening(const std::string& relative) {
  std::string id;
  for (const char letter : printable(relative)) {
    const bool is_special = letter == ':' || letter == '%' || letter == '@';
    id += is_special ? fmt::format("%{:02X}", int{letter}) : std::string(1, letter == '/' ? ':' : letter);
  }
  if (id.size() > kPathBytes)
    id = std::string(utf8_prefix(id, kPathBytes)) + '%' + sha256_hex(id).substr(0, kPathHashDigits);
  return id + '@';
}

std::vector<Reservation> held_among(Client& client, Json where) {
  std::vector<Reservation> reservations;
  for (const Json& record : list_records(client, kFilesClass, where.add("hold", "held"), "hold,about")) {
    const Json& about = value_in(record, "about");
    reservations.push_back({std::string(record.text("record")),
                            name_of(field_in(record, "hold").text("owner")),
                            std::string(about.text("task")),
                            {std::string(about.text("tree")), std::string(about.text("path"))}});
  }
  return reservations;
}

void write_to_each(Client& client, const std::vector<Reservation>& reservations, const Json& members) {
  for (size_t start = 0; start < reservations.size(); start += limits::kTransactionWrites) {
    Json::Array writes;
    for (const Reservation& reservation : std::span(reservations).subspan(start)) {
      if (writes.size() < limits::kTransactionWrites)
        writes.push_back(write_of("claim", reservation.record, "hold", members));
    }
    if (!client.send(transaction_of(writes), {}).refusal) continue;
    for (const Json& write : writes) client.send(transaction_of({write}), {});
  }
}

}  // namespace

std::string Reservation::text() const {
  return fmt::format("{} holds {} {}", holder, printable(place.relative),
                     task.empty() ? "until its turn ends" : "for the task " + task);
}

std::string file_record(const Place& place) {
  return record_name(kFilesClass,
                     id_opening(place.relative) + sha256_hex(host_name() + ':' + place.tree).substr(0, kTreeDigits));
}

bool is_file_id(std::string_view text) {
  return text.size() > kTreeDigits && text.find_last_not_of("0123456789abcdef") == text.size() - kTreeDigits - 1 &&
         text[text.size() - kTreeDigits - 1] == '@';
}

std::vector<Reservation> reservations_of_path(Client& client, const Place& place) {
  return held_among(client, Json::object({{"id", Json::object({{"prefix", id_opening(place.relative)}})}}));
}

std::vector<Reservation> reservations_of_agent(Client& client, std::string_view agent) {
  std::vector<Reservation> reservations = held_among(client, Json::object());
  std::erase_if(reservations, [&](const Reservation& reservation) { return reservation.holder != agent; });
  return reservations;
}

bool try_to_claim(Client& client, const Place& place) {
  Reply reply = client.send(call_with(op<api::Claim>(), file_record(place), "hold", Json::object()), {});
  if (reply.refusal && !reply.refused_with(Code::kHeld)) throw std::move(*reply.refusal);
  return !reply.refusal;
}

void reserve(Client& client, const Place& place, const std::string& task) {
  Json about = Json::object({{"path", place.relative}, {"tree", place.tree}});
  if (!task.empty()) about.add("task", task);
  const std::string record = file_record(place);
  Reply reply = client.send(transaction_of({write_of("claim", record, "hold", Json::object()),
                                            write_of("put", record, "about", Json::object({{"value", about}}))}),
                            {});
  if (reply.refusal && !reply.refused_with(Code::kHeld)) throw std::move(*reply.refusal);
}

void renew(Client& client, const std::vector<Reservation>& reservations) {
  write_to_each(client, reservations, Json::object({{"renew", true}}));
}

void release(Client& client, const std::vector<Reservation>& reservations) {
  write_to_each(client, reservations, giving_back());
}

void record_content(Client& client, const Place& place, const std::string& digest) {
  client.ask(call_with(op<api::Put>(), file_record(place), "content",
                       Json::object({{"value", digest.empty() ? Json() : Json(digest)}})));
}

void record_refusal(Client& client, const Place& place, const std::string& reason) {
  client.ask(call_with(op<api::Append>(), file_record(place), "refusals", Json::object({{"value", reason}})));
}

}  // namespace kslate::agents
