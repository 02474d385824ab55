#include "auditor.h"

#include <fmt/core.h>

#include <bit>
#include <span>

#include "api/heads.h"
#include "api/reads.h"
#include "findings.h"
#include "tree/encoding.h"
#include "world.h"

namespace kslate::simulator {
namespace {

using namespace std::string_view_literals;

Hash tree_hash(std::span<const LoggedRow> rows) {
  if (rows.empty()) return sha256({});
  if (rows.size() == 1) return sha256({"\0"sv, rows.front().digest});
  const size_t left = std::bit_floor(rows.size() - 1);
  return sha256({"\1"sv, bytes_of(tree_hash(rows.first(left))), bytes_of(tree_hash(rows.subspan(left)))});
}

merkle::Path path_in(const Json& answer) {
  const Json* path = answer.find("path");
  return path == nullptr ? merkle::Path() : hashes_in(from_json<std::vector<std::string>>(*path)).value();
}

}  // namespace

Auditor::Auditor(Machine& machine, const Referee& referee) : machine_(machine), referee_(referee) {
  check_now_and_then();
}

void Auditor::check_now_and_then() {
  world().after(world().up_to(2s), [this] {
    if (machine_.is_up() && !is_busy()) {
      check_head();
      if (world().chance(0.3)) check_proof();
      if (world().chance(0.2)) verify(op<api::VerifyTree>(), "");
      if (world().chance(0.05)) verify(op<api::VerifyStore>(), "");
    }
    check_now_and_then();
  });
}

void Auditor::check_all() {
  check_head();
  check_proof();
  verify(op<api::VerifyTree>(), "");
  verify(op<api::VerifyStore>(), "");
}

void Auditor::ask(Call call, std::function<void(const Json&)> check) {
  ++open_calls_;
  const std::string name(call.op->name);
  machine_.call(kAuditor, std::move(call), [this, name, check = std::move(check)](std::optional<Reply> reply) {
    --open_calls_;
    if (!reply) return;
    note_event(fmt::format("{}: {}", name, compact(Reply(*reply).document())));
    if (reply->refusal) fail("tree", fmt::format("{} was refused: {}", name, reply->refusal->message));
    count(name);
    check(reply->answer);
  });
}

Head Auditor::checked_head(const Json& answer, size_t least_rows) const {
  Head head = Note::read(answer.text("head"), "the head").head;
  const std::span rows(referee_.history.rows);
  const auto size = static_cast<size_t>(head.root.size);
  if (size < least_rows || size > rows.size() || head.root.hash != tree_hash(rows.first(size)))
    fail("tree", fmt::format("this is not the head of {} to {} rows: {}", least_rows, rows.size(), head.text()));
  return head;
}

void Auditor::check_head() {
  const std::optional<Head> saved = saved_;
  const bool was_restored = restores_ != referee_.restores();
  const Call call{.op = op<api::GetHead>(), .members = Json::object({{"since", saved ? saved->root.size : 0}})};
  ask(call, [=, this, least_rows = referee_.history.rows.size()](const Json& answer) {
    saved_ = checked_head(answer, least_rows);
    restores_ = referee_.restores();
    if (!saved) return;
    const Check conflict = check_extends(*saved, *saved_, {path_in(answer), hash_in(answer.text("expiries_then"))});
    const std::span rows(referee_.history.rows);
    const bool is_kept =
        saved->root.size <= std::ssize(rows) && tree_hash(rows.first(saved->root.size)) == saved->root.hash;
    if (!is_kept) count("head undone by a restore");
    const std::string_view problem = conflict ? conflict->details.text("problem") : "none";
    // Not so if the clock was set back between two restores, or the backup is of a history that was given up.
    const bool shows_restore = was_restored && (!saved->restore || saved->restore->at < saved_->restore->at) &&
                               saved_->restore->rows < saved->root.size;
    if (conflict.has_value() == is_kept || (!is_kept && (!was_restored || (problem == "restore") != shows_restore)))
      fail("tree", fmt::format("the problem between these heads is given as {}:\n{}{}", problem, saved->text(),
                               saved_->text()));
  });
}

void Auditor::check_proof() {
  const std::vector<LoggedRow>& rows = referee_.history.rows;
  if (rows.empty()) return;
  const int64_t index = world().between(0, std::ssize(rows) - 1);
  const LoggedRow row = rows[index];
  if (!row.record.starts_with("jobs/")) return;
  Call call = call_on(op<api::Prove>(), row.record);
  call.members.add("seq", row.seq);
  ask(call, [=, this, least_rows = rows.size()](const Json& proof) {
    if (!merkle::includes(checked_head(proof, least_rows).root, index, merkle::leaf_hash(row.digest), path_in(proof)))
      fail("tree", "a proof does not lead to its head: " + compact(proof));
  });
}

void Auditor::verify(Op operation, const std::string& cursor) {
  ask({.op = operation, .members = Json::object({{"cursor", cursor}})}, [=, this](const Json& page) {
    if (const Json* expired = page.find("expired"); expired != nullptr) count("expiry told from tampering");
    if (!page.text("next").empty() && machine_.is_up()) verify(operation, std::string(page.text("next")));
  });
}

}  // namespace kslate::simulator
