#include "store/sqlite/chains.h"

#include <absl/strings/str_cat.h>

#include "base/crypto.h"
#include "model/names.h"
#include "model/stored_state.h"
#include "rules/apply.h"
#include "store/sqlite/packed.h"
#include "store/sqlite/packed_text.h"
#include "store/sqlite/tree.h"

namespace kslate::sqlite {
namespace {

constexpr int64_t kBlockRows = 32;
constexpr int64_t kDeletedPerStep = 256;
constexpr Spellings<Fate, 3> kStatuses{{"live", "archived", "discarded"}};

/// Unreadable lists come back empty; their rows then show as missing from that one chain.
template <class Positions>
Positions decode_positions(std::string_view bytes) {
  try {
    return unpack<Positions>(bytes);
  } catch (const JsonError&) {
    return {};
  }
}

/// Enters a row in its lists, and hands each block that this fills to `close(list, block, positions)`.
void enter(Chain& chain, const AddedRow& row, int64_t position, const auto& close) {
  const auto push = [&](const std::string& list, int64_t number) {
    auto& open = chain.open_blocks[list];
    open.push_back(position);
    if (number % kBlockRows != 0) return;
    close(list, (number - 1) / kBlockRows, open);
    open.clear();
  };
  push("", row.stored.seq);
  if (row.version) push(row.field, count_up_to(chain.state->field(row.field).skips, *row.version));
}

std::vector<int64_t> load_block(Database& database, const Chain& chain, const std::string& list, int64_t block) {
  Query found =
      database.query("SELECT positions FROM blocks WHERE chain = ? AND list = ? AND block = ?", chain.id, list, block);
  if (found.next()) return decode_positions<std::vector<int64_t>>(found.bytes(0));
  const int64_t length = list.empty() ? chain.state->seq : chain.state->field(list).count();
  const auto open = chain.open_blocks.find(list);
  return block == length / kBlockRows && open != chain.open_blocks.end() ? open->second : std::vector<int64_t>();
}

/// Calls `visit(position)` along the range until it returns false.
void walk(Database& database, const Chain& chain, const RowRange& range, const auto& visit) {
  int64_t block = -1;
  std::vector<int64_t> positions;
  for (int64_t step = 0; step <= range.last - range.first; ++step) {
    const int64_t index = (range.newest_first ? range.last - step : range.first + step) - 1;
    if (block != index / kBlockRows) {
      block = index / kBlockRows;
      positions = load_block(database, chain, range.field, block);
    }
    if (index % kBlockRows < std::ssize(positions) && !visit(positions[index % kBlockRows])) return;
  }
}

StoredRow read_row(const Query& found) {
  return {found.integer(0), unpack_text(found.bytes(1)), unpack_text(found.bytes(2)),
          found.is_null(3) ? std::nullopt : std::optional(found.text(3))};
}

/// The columns are id, record, epoch, state, open_blocks.
Chain read_chain(const Query& found) {
  const auto decode = [&] { return unpack<RecordState>(found.bytes(3)); };
  return {found.integer(0), std::make_shared<RecordState>(checked_state(found.bytes(1), found.bytes(2), decode)),
          decode_positions<decltype(Chain::open_blocks)>(found.bytes(4))};
}

ChainPtr first_chain(Query found) { return found.next() ? std::make_shared<Chain>(read_chain(found)) : nullptr; }

/// What would stay of the chain's row at that position; nothing if it has none there.
std::optional<ExpiredRow> as_expired(Database& database, int64_t chain, int64_t position) {
  Query found = database.query("SELECT digest, header FROM rows WHERE position = ? AND chain = ?", position, chain);
  if (!found.next()) return std::nullopt;
  return ExpiredRow({unpack_text(found.bytes(0)), unpack_text(found.bytes(1))});
}

int64_t delete_rows(Database& database, const std::vector<int64_t>& positions, int64_t chain) {
  for (const int64_t position : positions) {
    const std::optional<ExpiredRow> row = as_expired(database, chain, position);
    if (!row) continue;
    save_expired_row(database, position, *row);
    database.run("DELETE FROM rows WHERE position = ?", position);
  }
  if (!positions.empty()) use_up_positions(database, positions.back());
  return std::ssize(positions) + 1;
}

}  // namespace

PackedChain::PackedChain(const Chain& chain)
    : id(chain.id), expires_at(chain.state->expires_at.value_or(Timestamp::max())) {
  const std::string its_state = pack(*chain.state);
  bytes = absl::StrCat(its_state, pack(chain.open_blocks));
  state_bytes = its_state.size();
}

ChainPtr PackedChain::unpacked() const {
  return std::make_shared<Chain>(Chain{id, std::make_shared<RecordState>(unpack<RecordState>(state())),
                                       unpack<decltype(Chain::open_blocks)>(open_blocks())});
}

std::vector<std::pair<int64_t, std::string>> chain_names(Database& database, const std::string& class_name,
                                                         int64_t after_id) {
  std::vector<std::pair<int64_t, std::string>> names;
  Query found = database.query(
      "SELECT id, record FROM chains WHERE id > ?1 AND status != 'discarded' "
      "AND (?2 = '' OR instr(record, ?2 || '/') = 1) ORDER BY id LIMIT ?3",
      after_id, class_name, kChainsPerPage);
  while (found.next()) names.emplace_back(found.integer(0), found.text(1));
  return names;
}

ChainPtr load_live_chain(Database& database, const std::string& record) {
  return first_chain(
      database.query("SELECT id, record, epoch, state, open_blocks FROM chains "
                     "WHERE record = ? AND status = 'live' ORDER BY id DESC",
                     record));
}

ChainPtr load_live_chain(Database& database, int64_t id) {
  return first_chain(
      database.query("SELECT id, record, epoch, state, open_blocks FROM chains WHERE id = ? AND status = 'live'", id));
}

ChainPtr load_archived_chain(Database& database, const std::string& record, const std::string& epoch) {
  return first_chain(
      database.query("SELECT id, record, epoch, state, open_blocks FROM chains "
                     "WHERE record = ? AND status = 'archived' AND ? IN ('', epoch) ORDER BY id DESC",
                     record, epoch));
}

ChainPtr load_archived_chain(Database& database, int64_t id) {
  return first_chain(database.query(
      "SELECT id, record, epoch, state, open_blocks FROM chains WHERE id = ? AND status = 'archived'", id));
}

std::vector<StatePtr> load_archives(Database& database, const std::string& record) {
  std::vector<StatePtr> states;
  Query found = database.query(
      "SELECT id, record, epoch, state, open_blocks FROM chains WHERE record = ? AND status = 'archived' ORDER BY id",
      record);
  while (found.next()) states.push_back(read_chain(found).state);
  return states;
}

int64_t load_last_version(Database& database, const std::string& record) {
  return database.number("SELECT version FROM last_versions WHERE name_hash = ?", name_hash(record));
}

std::map<std::string, int64_t> load_last_versions_after(Database& database, const std::string& hash) {
  std::map<std::string, int64_t> page;
  Query found = database.query("SELECT name_hash, version FROM last_versions WHERE name_hash > ? ORDER BY 1 LIMIT ?",
                               hash, kCallerKeysPerStep);
  while (found.next()) page[found.text(0)] = found.integer(1);
  return page;
}

void save_last_versions(Database& database, const Changes& changes) {
  for (const auto& [hash, version] : changes.last_versions) {
    database.run("INSERT INTO last_versions VALUES (?1, ?2) ON CONFLICT DO UPDATE SET version = max(version, ?2)", hash,
                 version);
  }
}

void create_chain(Database& database, Chain& chain) {
  database.run("INSERT INTO chains (record, epoch, status, state, open_blocks) VALUES (?, ?, 'live', '', '')",
               chain.state->record, chain.state->epoch);
  chain.id = database.last_id();
}

void save_chain(Database& database, const Chain& chain, Fate fate) {
  if (chain.state->unreadable()) {
    database.run("UPDATE chains SET expires_at = NULL WHERE id = ?", chain.id);
    return;
  }
  if (fate != Fate::kLive) database.run("UPDATE chains SET status = ? WHERE id = ?", kStatuses(fate), chain.id);
  save_chain(database, PackedChain(chain));
}

void save_chain(Database& database, const PackedChain& chain) {
  database.run("UPDATE chains SET expires_at = nullif(?, ?), state = ?, open_blocks = ? WHERE id = ?", chain.expires_at,
               Timestamp::max(), Blob{chain.state()}, Blob{chain.open_blocks()}, chain.id);
}

int64_t last_position(Database& database) {
  return database.number("SELECT max(deleted, coalesce((SELECT max(position) FROM rows), 0), settled) FROM progress");
}

void use_up_positions(Database& database, int64_t position) {
  database.run("UPDATE progress SET deleted = max(deleted, ?)", position);
}

void append_row(Database& database, Chain& chain, const AddedRow& row, int64_t position) {
  const StoredRow& stored = row.stored;
  database.run("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)", position, chain.id, stored.seq,
               class_of(chain.state->record), Blob{pack_text(stored.header)}, Blob{pack_text(stored.digest)},
               stored.payload);
  enter(chain, row, position, [&](const std::string& list, int64_t block, const std::vector<int64_t>& positions) {
    database.run("INSERT INTO blocks VALUES (?, ?, ?, ?)", chain.id, list, block, Blob{pack(positions)});
  });
}

void catch_up(Chain& chain, const StoredRow& stored, int64_t position) {
  if (chain.state->damaged_seq || stored.seq <= chain.state->seq) return;
  auto state = std::make_shared<RecordState>(*chain.state);
  chain.state = state;
  state->damaged_seq = stored.seq;
  if (digest_of(stored.header) != stored.digest) return;
  try {
    const Row row = decode_row(parse_json(stored.header));
    if (row.seq != state->seq + 1 || row.prev != state->head) return;
    apply_row(*state, row, stored.digest);
    const AddedRow added{.stored = {row.seq}, .field = row.field, .version = row.new_version()};
    enter(chain, added, position, [](const auto&...) {});
    state->damaged_seq.reset();
  } catch (const JsonError&) {
    return;
  }
}

std::vector<StoredRow> load_rows(Database& database, const Chain& chain, const RowRange& range) {
  std::vector<StoredRow> rows;
  size_t bytes = 0;
  walk(database, chain, range, [&](int64_t position) {
    Query found = database.query("SELECT seq, header, digest, payload FROM rows WHERE position = ? AND chain = ?",
                                 position, chain.id);
    if (!found.next()) return true;
    bytes += rows.emplace_back(read_row(found)).bytes();
    return bytes <= range.max_bytes;
  });
  return rows;
}

LogPage load_log(Database& database, const LogRange& range) {
#define KSLATE_LOG "SELECT seq, header, digest, payload, position FROM rows WHERE position BETWEEN ?1 AND ?2 "
  const char* sql = range.newest_first ? KSLATE_LOG "AND class = ?3 ORDER BY position DESC"
                                       : KSLATE_LOG "AND class = ?3 ORDER BY position";
  if (range.class_name.empty()) sql = KSLATE_LOG "AND ?3 = '' ORDER BY position";
#undef KSLATE_LOG
  Query found = database.query(sql, range.first, range.last, range.class_name);
  LogPage page;
  for (size_t bytes = 0; std::ssize(page.rows) < kLogRowsPerPage && bytes <= kLogBytesPerPage;) {
    if (!found.next()) return {std::move(page.rows), range.newest_first ? range.first : range.last};
    page.reached = found.integer(4);
    bytes += page.rows.emplace_back(page.reached, read_row(found)).second.bytes();
  }
  return page;
}

std::vector<int64_t> load_positions(Database& database, const Chain& chain, int64_t first, int64_t last) {
  std::vector<int64_t> positions(last - first + 1);
  walk(database, chain, {.first = first, .last = last}, [&](int64_t position) {
    const int64_t seq = database.number("SELECT seq FROM rows WHERE position = ? AND chain = ? AND class = ?", position,
                                        chain.id, class_of(chain.state->record));
    if (seq >= first && seq <= last) positions[seq - first] = position;
    return true;
  });
  return positions;
}

std::optional<std::vector<std::string>> load_written_since(Database& database, const std::string& class_name,
                                                           int64_t position) {
  Query found = database.query(
      "SELECT record, count(*) FROM (SELECT chain FROM rows WHERE class = ? AND position > ? LIMIT ?) "
      "JOIN chains ON id = chain GROUP BY id",
      class_name, position, kRowsWrittenSince);
  std::vector<std::string> records;
  int64_t rows = 0;
  for (; found.next(); rows += found.integer(1)) records.push_back(found.text(0));
  return rows < kRowsWrittenSince ? std::optional(records) : std::nullopt;
}

void erase_payload(Database& database, const Chain& chain, int64_t seq) {
  walk(database, chain, {.first = seq, .last = seq}, [&](int64_t position) {
    return database.run("UPDATE rows SET payload = NULL WHERE position = ? AND chain = ?", position, chain.id) > 0;
  });
}

int64_t last_discarded_expiry(Database& database, const std::string& epoch) {
  const ChainPtr chain = first_chain(database.query(
      "SELECT id, record, epoch, state, open_blocks FROM chains WHERE status = 'discarded' AND epoch = ?", epoch));
  if (!chain) return 0;
  int64_t last = 0;
  walk(database, *chain, {.last = chain->state->seq, .newest_first = true}, [&](int64_t position) {
    const std::optional<ExpiredRow> row = as_expired(database, chain->id, position);
    if (row && row->expiry_of) last = position;
    return last == 0;
  });
  return last;
}

bool delete_discarded(Database& database) {
  for (int64_t deleted = 0; deleted < kDeletedPerStep;) {
    const ChainPtr chain = first_chain(
        database.query("SELECT id, record, epoch, state, open_blocks FROM chains WHERE status = 'discarded' LIMIT 1"));
    if (!chain) return false;
    int64_t block = -1;
    if (Query full = database.query("SELECT block FROM blocks WHERE chain = ? AND list = ''", chain->id); full.next()) {
      block = full.integer(0);
    }
    if (block >= 0) {
      deleted += delete_rows(database, load_block(database, *chain, "", block), chain->id);
      database.run("DELETE FROM blocks WHERE chain = ? AND list = '' AND block = ?", chain->id, block);
    } else {
      deleted += delete_rows(database, load_block(database, *chain, "", chain->state->seq / kBlockRows), chain->id);
      database.run("DELETE FROM blocks WHERE chain = ?", chain->id);
      database.run("DELETE FROM chains WHERE id = ?", chain->id);
    }
  }
  return true;
}

}  // namespace kslate::sqlite
