#include "store/sqlite/tree.h"

#include "store/sqlite/packed_text.h"

namespace kslate::sqlite {

std::vector<Leaf> load_leaves(Database& database, int64_t first, int64_t last) {
  std::vector<Leaf> leaves(last - first + 1);
  // One statement, so that a row which goes meanwhile is found in one table or the other.
  Query found = database.query(
      "SELECT position, digest, '', trace FROM expired_rows WHERE position BETWEEN ?1 AND ?2 UNION ALL "
      "SELECT position, digest, header, '' FROM rows WHERE position BETWEEN ?1 AND ?2",
      first, last);
  while (found.next())
    leaves.at(found.integer(0) - first) = {unpack_text(found.bytes(1)), unpack_text(found.bytes(2)), found.text(3)};
  return leaves;
}

void save_expired_row(Database& database, int64_t position, const ExpiredRow& row) {
  database.run("REPLACE INTO expired_rows VALUES (?, ?, ?, ?)", position, row.digest, row.trace, row.expiry_of);
}

int64_t last_traced_expiry(Database& database, const std::string& epoch) {
  return database.number("SELECT max(position) FROM expired_rows WHERE expiry_of = ?", epoch);
}

int64_t count_tiles(Database& database) { return database.number("SELECT max(number) + 1 FROM tiles"); }

std::string load_tile(Database& database, int64_t number) {
  Query found = database.query("SELECT hashes FROM tiles WHERE number = ?", number);
  return found.next() ? found.text(0) : "";
}

void save_tiles(Database& database, int64_t first, const std::vector<std::string>& tiles) {
  for (const std::string& tile : tiles) database.run("INSERT OR IGNORE INTO tiles VALUES (?, ?)", first++, tile);
}

}  // namespace kslate::sqlite
