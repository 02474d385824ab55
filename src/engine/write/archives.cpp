#include "engine/write/archives.h"

#include "engine/chains/rows.h"
#include "engine/write/writer.h"

namespace kslate {

std::vector<OpenChain*> undeleted_archives(Batch& batch, const std::string& record, std::set<ChainName>& wanted) {
  const std::string live_epoch = batch.live(record).state().epoch;
  std::vector<OpenChain*> archives;
  bool has_all = true;
  for (const StatePtr& life : batch.store().lives(record)) {
    const ChainName name{record, life->epoch};
    if (name.epoch == live_epoch) continue;
    wanted.insert(name);
    OpenChain* archive = batch.archive(name);
    if (archive != nullptr) archives.push_back(archive);
    has_all = has_all && (archive != nullptr || batch.has_loaded(name));
  }
  if (!has_all) throw NotLocked();
  for (const OpenChain* archive : archives) check_intact(archive->state());
  std::erase_if(archives, [](const OpenChain* archive) { return archive->row_at(archive->state().seq).row.deletes(); });
  return archives;
}

}  // namespace kslate
