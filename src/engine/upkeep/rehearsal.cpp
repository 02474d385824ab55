#include "engine/upkeep/rehearsal.h"

#include "engine/catalog/classes.h"
#include "engine/chains/rows.h"
#include "rules/apply.h"
#include "rules/decide.h"
#include "rules/needs.h"
#include "rules/past_write.h"

namespace kslate {
namespace {

/// Goes along the log, and keeps each record's state as it was at that point.
class Past {
 public:
  explicit Past(Store& store) : store_(store) {}

  void add(const CheckedRow& checked) {
    const Row& row = checked.row;
    if (row.txn != std::exchange(txn_, row.txn)) before_txn_.clear();
    RecordState& state = chain_of(row);
    if (!row.txn.empty()) before_txn_.try_emplace(row.record, state);
    apply_row(state, row, checked.digest);
    if (row.answers_request()) answers_[{{row.record, row.epoch}, *row.answers}] = row;
  }

  RecordState& chain_of(const Row& row) {
    const auto [chain, is_new] =
        chains_.try_emplace({row.record, row.epoch}, RecordState{.record = row.record, .epoch = row.epoch});
    if (is_new) live_[row.record] = &chain->second;
    return chain->second;
  }

  /// The write's situation, which refers to all of the arguments.
  Situation situation(const Catalog& catalog, const Principal& who, const Row& row, const Write& write) {
    const RecordState& state = chain_of(row);
    const Duration lead(row.clock_lead.value_or(0));
    return {.definition = *catalog.find(class_of(row.record)),
            .who = who,
            .state = state,
            .time = {row.at + lead, lead},
            .at = row.at,
            .txn = row.txn,
            .premised = [this, &row](const std::string& record) -> const RecordState& { return before(row, record); },
            .will_need = [](const std::vector<std::string>& /*records*/) {},
            .row_at = [this, &state](int64_t seq) { return load_row(store_, state, seq).row; },
            .value_of = [this, &state](const std::string& field) { return value_in(state, field); },
            .written_value = [&write] { return *write.payload.value; },
            .answer_to =
                [this, &state](int64_t seq) {
                  const auto found = answers_.find({{state.record, state.epoch}, seq});
                  return found == answers_.end() ? std::nullopt : std::optional(found->second);
                },
            .direct_sources = [](const RecordState& /*state*/) { return std::vector<std::string>(); },
            .needs_of =
                [this, &row](const std::string& record, const std::string& field) {
                  const Json value = value_in(live(record, row.at), field).value_or(Json());
                  return needs_in(value, class_of(record)).value_or(std::vector<std::string>());
                },
            .is_needed = [this](const std::string& record) { return needed_.contains(record); },
            .catalog = &catalog};
  }

  void note_needed(const std::vector<std::string>& records) { needed_.insert(records.begin(), records.end()); }

 private:
  const RecordState& live(const std::string& record, Timestamp time) const {
    static const RecordState missing;
    const auto found = live_.find(record);
    return found == live_.end() || found->second->expired(time) ? missing : *found->second;
  }

  const RecordState& before(const Row& row, const std::string& record) const {
    const auto written = row.txn == txn_ ? before_txn_.find(record) : before_txn_.end();
    return written != before_txn_.end() ? written->second : live(record, row.at);
  }

  std::optional<Json> value_in(const RecordState& state, const std::string& field) const {
    const FieldState& current = state.field(field);
    return current.version == 0 ? std::nullopt : load_row(store_, state, current.seq).value();
  }

  Store& store_;
  std::map<ChainName, RecordState> chains_;
  std::map<std::string, const RecordState*> live_;
  std::string txn_;
  std::map<std::string, RecordState> before_txn_;
  std::map<RowAddress, Row> answers_;
  std::set<std::string> needed_;
};

/// The refusal that the catalog gives the write; nothing if it would be applied.
Check judge(Past& past, const Catalog& catalog, const Row& row, const PastWrite& old) try {
  const RecordClass& definition = *catalog.require(class_of(row.record));
  if (!old.is_whole) return check_rights_alone(definition, old);
  // Premises are inferred only where the author may read, so they are added after admission.
  const Admission admission = admit(catalog, definition, old.who, old.write);
  past.note_needed(admission.needs);
  Command command = old.write.command;
  command.based_on->insert(command.based_on->end(), old.inferred.begin(), old.inferred.end());
  return decide(command, admission, past.situation(catalog, old.who, row, old.write)).refusal;
} catch (const Refusal& refusal) {
  if (refusal.code != Code::kMalformed && refusal.code != Code::kTooLarge && refusal.code != Code::kNotFound &&
      refusal.code != Code::kScopeDenied && refusal.code != Code::kClassGone) {
    throw;
  }
  return refusal;
}

std::string outcome_of(const Check& refusal, const PastWrite& old) {
  if (refusal) return std::string(kind_of(refusal->code).name);
  return old.is_whole ? std::string(kApplied) : "PERMITTED";
}

}  // namespace

Rehearsed rehearse(Store& store, const std::vector<PolicyClass>& policy,
                   const std::function<void(const Difference&)>& report) {
  const int64_t end = store.log_end();
  Classes classes(store);
  const Catalog proposed = classes.preview(policy);
  Catalog then = *classes.catalog();
  Rehearsed rehearsed;
  for (const auto& [name, definition] : then.classes) {
    if (!definition->tombstone && proposed.find(name)->tombstone) rehearsed.removed.push_back(name);
  }
  std::map<std::pair<std::string, int64_t>, ClassPtr> revisions;
  for (const ClassRevision& revision : store.class_revisions(0)) {
    if (!is_stop(revision))
      revisions[{revision.name, revision.revision}] = std::make_shared<RecordClass>(class_in(revision));
  }

  Past past(store);
  for (int64_t position = 0; position < end;) {
    const LogPage page = store.log({.first = position + 1, .last = end});
    position = page.reached;
    for (const auto& [place, stored] : page.rows) {
      const CheckedRow checked = check_logged(store, stored);
      const Row& row = checked.row;
      const std::string name(class_of(row.record));
      const ClassPtr& definition = then.classes[name] = revisions.at({name, row.class_revision});
      if (const std::optional<PastWrite> old = write_behind(checked, *definition)) {
        ++rehearsed.writes;
        rehearsed.by_rights_only += old->is_whole ? 0 : 1;
        const Check refusal = judge(past, proposed, row, *old);
        const std::string outcome = outcome_of(refusal, *old);
        // A row does not hold all that its write was judged on. So a difference counts only if the class of that time,
        // given the same, gives another outcome too.
        if (outcome != row.outcome && outcome != outcome_of(judge(past, then, row, *old), *old)) {
          report({row.record, row.seq, row.at, row.author, row.op, row.field, row.outcome, outcome,
                  refusal ? refusal->message : ""});
        }
      }
      if (row.op == ops::kPut && definition->holds_needs(row.field))
        past.note_needed(needs_in(checked.value().value_or(Json()), name).value_or(std::vector<std::string>()));
      past.add(checked);
    }
  }
  return rehearsed;
}

}  // namespace kslate
