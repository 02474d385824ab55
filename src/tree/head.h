#pragma once

#include "base/time.h"
#include "model/refusal.h"
#include "tree/keys.h"
#include "tree/merkle.h"

// A head commits to a store's whole history up to one moment. docs/reference/heads.md has its format.
namespace kslate {

struct Head {
  struct Restore {
    Timestamp at;
    /// How many rows the backup had.
    int64_t rows = 0;

    bool operator==(const Restore&) const = default;
  };

  std::string store;
  /// The store's latest restore, if it has had one.
  std::optional<Restore> restore;
  merkle::Root root;
  /// The hash over the rows' traces. See trace.h.
  Hash expiries{};

  /// The head as a C2SP checkpoint.
  std::string text() const;
  bool operator==(const Head&) const = default;
};

/// A head as it was received, with any signatures.
struct Note {
  /// Throws std::runtime_error unless the text is a head. `source` names it in the message.
  static Note read(std::string_view text, std::string_view source);

  /// The whole note, as a gateway would give it.
  std::string text() const;
  /// The first of the keys that has signed it. Throws CHAIN_BROKEN if none has; `what` names the head in the message.
  const PublicKey& signer_among(const std::vector<PublicKey>& keys, std::string_view what) const;

  Head head;
  /// What the signatures cover.
  std::string body;
  std::vector<std::string> signatures;
};

/// What a store offers to show that its head extends an earlier one.
struct Extension {
  merkle::Path path;
  /// Its `expiries` at the earlier head's size.
  std::optional<Hash> expiries_then;
  /// The store is a backup that has not been put into service.
  bool is_backup = false;
};

/// A CHAIN_BROKEN that concerns a head or the tree, and no one chain.
Refusal history_broken(std::string_view problem, std::string message);

/// Refuses unless `now` holds all that `saved` did. The `problem` is `other_store`, `restore`, `rollback` or `fork`.
/// `what` names the saved head in the message.
Check check_extends(const Head& saved, const Head& now, const Extension& extension,
                    std::string_view what = "the saved head");

/// Describes a restore: `restored at … from a backup of N rows`.
std::string describe(const Head::Restore& restore);

}  // namespace kslate
