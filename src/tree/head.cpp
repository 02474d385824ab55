#include "tree/head.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "tree/encoding.h"

namespace kslate {
namespace {

constexpr std::string_view kExpiriesOpening = "expiries ";
constexpr size_t kLines = 4;
constexpr size_t kMostSignatures = 100;

std::string rows_in_words(int64_t rows) { return fmt::format("{} {}", rows, rows == 1 ? "row" : "rows"); }

/// The head in a checkpoint's lines. It may be one whose text would differ from them.
std::optional<Head> head_in(const std::vector<std::string>& lines) {
  if (lines.size() < kLines || !lines[3].starts_with(kExpiriesOpening)) return std::nullopt;
  const std::vector<std::string> origin = absl::StrSplit(lines[0], '/');
  const auto size = parse_integer(lines[1]);
  const auto root = hash_in(lines[2]);
  const auto expiries = hash_in(lines[3].substr(kExpiriesOpening.size()));
  if (origin.size() < 2 || !size || *size < 0 || !root || !expiries) return std::nullopt;
  Head head{.store = origin[1], .root = {*size, *root}, .expiries = *expiries};
  if (origin.size() == 5) {
    const auto at = parse_time(origin[3]);
    const auto rows = parse_integer(origin[4]);
    if (at && rows) head.restore = {*at, *rows};
  }
  return head;
}

}  // namespace

std::string Head::text() const {
  // A restore may end one history and begin another, and a log may sign only one history under one origin.
  const std::string since = restore ? fmt::format("/restored/{}/{}", format_time(restore->at), restore->rows) : "";
  return fmt::format("kslate/{}{}\n{}\n{}\n{}{}\n", store, since, root.size, to_base64(root.hash), kExpiriesOpening,
                     to_base64(expiries));
}

Note Note::read(std::string_view text, std::string_view source) {
  const auto no_head = [&] {
    return std::runtime_error(fmt::format("{} is not one head, as `kslate head` prints it", source));
  };
  Note note;
  std::vector<std::string> body;
  for (std::string& line : trimmed_lines(text, source)) {
    if (line.empty()) continue;
    const bool is_signature = line.starts_with("— ");
    if (!is_signature && body.size() == kLines && std::ranges::count(line, ' ') == 2)
      throw std::runtime_error(
          fmt::format("{} has a signature that does not start with the dash —; copy it as UTF-8", source));
    if (!is_plain_text(line) || (!is_signature && !note.signatures.empty()) ||
        note.signatures.size() == kMostSignatures) {
      throw no_head();
    }
    if (!is_signature) note.body += line + '\n';
    (is_signature ? note.signatures : body).push_back(std::move(line));
  }
  const std::optional<Head> head = head_in(body);
  if (!head || head->text() != note.body) throw no_head();
  note.head = *head;
  return note;
}

std::string Note::text() const {
  return signatures.empty() ? body : fmt::format("{}\n{}\n", body, fmt::join(signatures, "\n"));
}

const PublicKey& Note::signer_among(const std::vector<PublicKey>& keys, std::string_view what) const {
  for (const PublicKey& key : keys) {
    if (std::ranges::any_of(signatures, [&](const std::string& line) { return key.has_signed(body, line); }))
      return key;
  }
  throw history_broken("signature", signatures.empty()
                                        ? fmt::format("{} is not signed", what)
                                        : fmt::format("{} has been changed, or was signed with another key", what));
}

Refusal history_broken(std::string_view problem, std::string message) {
  return {Code::kChainBroken, std::move(message), Json::object({{"problem", problem}})};
}

Check check_extends(const Head& saved, const Head& now, const Extension& extension, std::string_view what) {
  if (saved.store != now.store)
    return history_broken("other_store",
                          fmt::format("{} is of the store {}, and this is {}", what, saved.store, now.store));
  if (merkle::extends(now.root, saved.root, extension.path) && extension.expiries_then == saved.expiries) return {};

  const std::string wanted = fmt::format("{} has {}", what, rows_in_words(saved.root.size));
  // A restore explains only the loss of what came after its backup, and only if it is later than the saved head's own.
  const bool is_restored = now.restore && (!saved.restore || now.restore->at > saved.restore->at);
  if (is_restored && now.restore->rows < saved.root.size)
    return history_broken("restore", fmt::format("the store was {}, and {}", describe(*now.restore), wanted));
  if (now.root.size >= saved.root.size)
    return history_broken("fork",
                          fmt::format("the store's history has forked: {}, and some were changed or removed", wanted));
  const std::string has = rows_in_words(now.root.size);
  if (extension.is_backup)
    return history_broken("restore", fmt::format("the store is a backup of {}, and {}", has, wanted));
  return history_broken("rollback", fmt::format("the store was rolled back or cut short: it has {}, {}, and no "
                                                "restore accounts for that",
                                                has, wanted));
}

std::string describe(const Head::Restore& restore) {
  return fmt::format("restored at {} from a backup of {}", format_time(restore.at), rows_in_words(restore.rows));
}

}  // namespace kslate
