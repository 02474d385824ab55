#include "engine/tree/heads.h"

#include <fmt/format.h>

#include "engine/chains/rows.h"
#include "engine/read/audit.h"
#include "engine/tree/tree.h"
#include "tree/encoding.h"

namespace kslate {
namespace {

/// With no worker, the calls for heads save the tiles, once this many are missing.
constexpr int64_t kMostUnsavedTiles = 64;

Head head_of(Tree& tree, const Principal& who) {
  // Until its restore begins, a copy would give an older history under the origin of the newer one.
  if (tree.origin().is_copy && !who.reads_everything)
    throw Refusal(Code::kUnavailable, "the store has been put back to an earlier state, and is being restored; retry");
  Head head = tree.head();
  if (tree.unsaved_tiles() < kMostUnsavedTiles) return head;
  try {
    while (tree.unsaved_tiles() > 0) tree.save_tiles();
  } catch (const Refusal&) {  // NOLINT(bugprone-empty-catch): a store that takes no writes still has a head.
  }
  return head;
}

}  // namespace

api::SignedHead read_head(Services& services, const Pending& pending, const api::GetHead& request) {
  Tree tree(services.store);
  api::SignedHead answer{signed_note(head_of(tree, pending.who()).text(), services.signing_keys.get()), tree.size()};
  answer.is_backup = tree.origin().is_copy;
  if (request.since && *request.since <= tree.size()) {
    const Extension extension = tree.extension_of(*request.since);
    answer.path = to_base64(extension.path);
    answer.expiries_then = to_base64(*extension.expiries_then);
  }
  return answer;
}

api::Proof prove_row(Reading& reading, const api::Prove& request) {
  const StatePtr chain = whole_chain(reading, request.epoch);
  const int64_t seq = *request.seq;
  if (seq > chain->seq) throw Refusal(Code::kNotFound, fmt::format("the record's last row is {}", chain->seq));
  const CheckedRow row = load_row(reading.store, *chain, seq);
  Tree tree(reading.store);
  const int64_t position = reading.store.positions(*chain, seq, seq).front();
  if (position == 0) {
    throw reload(reading.store, *chain) ? chain_broken(seq, Damage::kIndex, "the row is not in its place in the feed")
                                        : Refusal(Code::kNotFound, "the record expired while it was being read");
  }
  const int64_t size = request.size.value_or(tree.size());
  // Only the caller knows whether it has such a head, so this raises no alarm.
  if (size > tree.size()) throw Refusal(Code::kNotFound, fmt::format("the tree has only {} rows", tree.size()));
  if (position > size) throw Refusal(Code::kNotFound, "the row was written after that head");

  const merkle::Path path = tree.inclusion_path(position - 1, size);
  api::Proof proof{row.shown(), position - 1, to_base64(path)};
  if (request.size) return proof;
  const Head head = head_of(tree, reading.who);
  if (!merkle::includes(head.root, proof.index, merkle::leaf_hash(row.digest), path))
    throw history_broken("tree", "the stored tree does not match the rows; run `kslate verify`");
  proof.head = signed_note(head.text(), reading.signing_keys.get());
  return proof;
}

}  // namespace kslate
