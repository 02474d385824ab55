#include "stage.h"

#include "base/file.h"
#include "engine/upkeep/worker.h"
#include "model/limits.h"
#include "rest/routes.h"

namespace kslate::scenarios {
namespace {

Answer answer_of(Reply reply) {
  if (!reply.refusal) return {reply.success == Success::kNoWork ? "NONE" : "OK", std::move(reply.answer)};
  const Json body = reply.refusal->body();
  if (reply.refusal->message.empty()) throw std::runtime_error("a refusal has no message: " + compact(body));
  return {std::string(body.text("error")), body};
}

Answer all_lines(const Stream& stream) {
  Json::Array rows;
  for (;;) {
    const Piece piece = next_piece(stream);
    if (piece.refusal) return answer_of(reply_of(*piece.refusal));
    if (piece.is_end) return {"OK", rows};
    for (const Event& event : piece.events) rows.push_back(parse_json(event.row));
  }
}

}  // namespace

Stage::Stage(const std::string& store_kind)
    : clock_stands_still_(store_kind == "embedded"), site_(new_site(store_kind)) {
  restart();
}

Answer Stage::send(const Principal& who, const Call& call, std::string_view body) {
  // Each call then has a time of its own, as it has on PostgreSQL.
  if (clock_stands_still_) pass(std::chrono::milliseconds(1));
  Reply reply = engine_->run({std::make_shared<Principal>(who)}, rest::decode_with_body(call, body));
  return reply.stream ? all_lines(reply.stream) : answer_of(std::move(reply));
}

Answer Stage::send_for_all_pages(const Principal& who, Call call) {
  Json::Array pages;
  for (;;) {
    Answer page = send(who, call);
    if (page.outcome != "OK") return page;
    pages.push_back(page.body);
    if (page.body.text("next").empty()) return {"OK", pages};
    call.members.set("cursor", page.body.text("next"));
  }
}

void Stage::install_file(const std::filesystem::path& file) {
  for (const PolicyClass& loaded : load_policy({{file, read_file(file, limits::kBodyBytes)}})) {
    specs_[loaded.definition.name] = spec_of(loaded.definition);
  }
  install_specs();
}

void Stage::install(const std::string& class_name, Json spec) {
  specs_[class_name] = std::move(spec);
  install_specs();
}

void Stage::drop(const std::string& class_name) {
  specs_.erase(class_name);
  install_specs();
}

void Stage::install_specs() {
  std::vector<SourceFile> files;
  files.reserve(specs_.size());
  for (const auto& [name, spec] : specs_) {
    files.push_back({name, compact(Json::object({{"apiVersion", kPolicyApiVersion},
                                                 {"kind", "SharedContext"},
                                                 {"metadata", Json::object({{"name", name}})},
                                                 {"spec", spec}}))});
  }
  engine_->classes().install(files.empty() ? std::vector<PolicyClass>() : load_policy(files), "scenario");
}

void Stage::upkeep() { Upkeep(*engine_).finish(); }

void Stage::restart() {
  engine_.reset();
  engine_.emplace(site_->open());
}

}  // namespace kslate::scenarios
