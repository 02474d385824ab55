// `kslate witness`: follows a gateway from another place, and keeps each head that extends the last.

#include <fcntl.h>
#include <fmt/format.h>

#include <fstream>

#include "base/file.h"
#include "base/text.h"
#include "cli/heads.h"
#include "server/signals.h"

namespace kslate::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLatestFile = "latest.head";
constexpr const char* kConflictFile = "conflict.head";
constexpr const char* kAllFile = "heads.jsonl";
constexpr std::chrono::seconds kInterval{10};
/// A gateway that never answers must not keep the witness from saying so.
constexpr std::chrono::seconds kTimeout{60};

/// The gateway gave no head this time.
struct Unanswered : std::runtime_error {
  using runtime_error::runtime_error;
};

template <class Fetch>
std::invoke_result_t<Fetch> from_gateway(const Fetch& fetch) {
  try {
    return fetch();
  } catch (const Refusal& refusal) {
    if (refusal.code != Code::kUnavailable && refusal.code != Code::kOverloaded) throw;
    throw Unanswered(refusal.message);
  } catch (const std::runtime_error& error) {
    throw Unanswered(error.what());
  }
}

class Witness {
 public:
  explicit Witness(const Input& input)
      : gateway_(names_gateway(input) ? http_client(server_of(input), credentials_of(input), kTimeout)
                                      : connect_to_server(input)),
        keys_(public_keys_of(input)),
        folder_(input.text("DIR")),
        accepts_restore_(input.has("--accept-restore")) {
    if (fs::is_regular_file(folder_))
      throw std::runtime_error(fmt::format("{} is a file; name a folder for the heads", folder_.string()));
    fs::create_directories(folder_);
    if (!lock_.emplace(folder_, O_RDONLY | O_DIRECTORY).try_lock())
      throw std::runtime_error(fmt::format("another witness is using {}", folder_.string()));
    if (fs::exists(folder_ / kLatestFile)) {
      latest_ = read_head_file(folder_ / kLatestFile);
    } else {
      for_each_kept([&](const Note& kept) { latest_ = kept; });
      if (latest_) replace_file(folder_ / kLatestFile, latest_->text(), 0644);
    }
  }

  /// Takes one head. Throws CHAIN_BROKEN if it does not extend the last, and Unanswered if there is none to be had.
  void look() {
    const OfferedHead offered = ask(latest_ ? latest_->head : Head());
    const Head& head = offered.note.head;
    // The flag is for a restore that has happened, and not for one that may come later.
    const bool accepts_restore = std::exchange(accepts_restore_, false);
    if (Check conflict = latest_ ? offered.check_extends(latest_->head) : Check()) {
      if (conflict->details.text("problem") != "restore") fail(offered.note, std::move(*conflict));
      check_restore(offered.note);
      if (!accepts_restore) {
        conflict->message += ". If that was meant, run this again with --accept-restore";
        fail(offered.note, std::move(*conflict));
      }
    }
    if (latest_ && head.restore && head.restore != latest_->head.restore)
      print_line("the store was " + describe(*head.restore), Colour::kBold);
    const bool is_new = !latest_ || latest_->text() != offered.note.text();
    if (is_new) keep(offered.note);
    fs::remove(folder_ / kConflictFile);
    if (std::exchange(has_reported_, true) && !is_new) return;
    print_line(fmt::format("{}  ok: {}, {}", format_time(system_now()), counted(head.root.size, "row", "rows"),
                           keys_.empty() ? "signature not checked" : "signed by " + signer_of(offered.note)));
    flush_output();
  }

 private:
  OfferedHead ask(const Head& earlier) {
    OfferedHead offered = from_gateway([&] { return fetch_head(*gateway_, earlier); });
    try {
      if (!keys_.empty()) signer_of(offered.note);
    } catch (const Refusal& refusal) {
      fail(offered.note, refusal);
    }
    // Keeping it would put a head that proves nothing in the place of one that does.
    if (offered.note.signatures.empty() && latest_ && !latest_->signatures.empty())
      fail(offered.note, history_broken("signature", "the gateway has stopped signing its heads"));
    return offered;
  }

  std::string signer_of(const Note& note) const { return note.signer_among(keys_, "the gateway's head").label(); }

  /// A true restore leaves a part of the history that was witnessed. Throws if the store has not kept that part.
  void check_restore(const Note& note) {
    std::optional<Head> in_backup;
    for_each_kept([&](const Note& kept) {
      if (kept.head.restore == latest_->head.restore && kept.head.root.size <= note.head.restore->rows)
        in_backup = kept.head;
    });
    if (!in_backup || !ask(*in_backup).check_extends(*in_backup)) return;
    fail(note,
         history_broken("fork", fmt::format("the store was {}, but that backup's first {} are not those that were "
                                            "witnessed. To follow it all the same, name a new folder",
                                            describe(*note.head.restore), in_backup->root.size)));
  }

  /// Oldest first.
  void for_each_kept(const std::function<void(const Note&)>& visit) const {
    std::ifstream all(folder_ / kAllFile);
    for (std::string line; std::getline(all, line);) {
      try {
        visit(Note::read(parse_json(line).text("head"), kAllFile));
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): a crash has cut the line short.
      }
    }
  }

  void keep(const Note& note) {
    replace_file(folder_ / kLatestFile, note.text(), 0644);
    char last = '\n';
    std::ifstream(folder_ / kAllFile).seekg(-1, std::ios::end).get(last);
    const File all(folder_ / kAllFile, O_WRONLY | O_CREAT | O_APPEND, 0644);
    const Json entry = Json::object({{"at", format_time(system_now())}, {"head", note.text()}});
    all.write((last == '\n' ? "" : "\n") + compact(entry) + '\n');
    all.sync();
    latest_ = note;
  }

  [[noreturn]] void fail(const Note& note, Refusal conflict) const {
    replace_file(folder_ / kConflictFile, note.text(), 0644);
    conflict.message +=
        latest_ ? fmt::format(". The two heads are {} and {} in {}", kLatestFile, kConflictFile, folder_.string())
                : fmt::format(". It is in {}", (folder_ / kConflictFile).string());
    throw conflict;
  }

  std::unique_ptr<Client> gateway_;
  std::vector<PublicKey> keys_;
  fs::path folder_;
  bool accepts_restore_;
  std::optional<File> lock_;
  std::optional<Note> latest_;
  bool has_reported_ = false;
};

void witness(const Input& input) {
  Witness witness(input);
  if (input.has("--once")) return witness.look();
  const server::Signals signals;
  std::chrono::steady_clock::time_point next_look;
  std::string outage;
  const auto look_if_due = [&](bool is_asked_to) {
    if (!is_asked_to && std::chrono::steady_clock::now() < next_look) return true;
    try {
      witness.look();
      if (!std::exchange(outage, "").empty()) fmt::print(stderr, "kslate: the gateway answers again\n");
    } catch (const Unanswered& error) {
      if (std::exchange(outage, error.what()).empty())
        fmt::print(stderr, "kslate: no head, and trying on: {}\n", printable(outage));
    }
    next_look = std::chrono::steady_clock::now() + input.duration("--interval");
    return true;
  };
  look_if_due(true);
  signals.until_stopped(look_if_due);
}

}  // namespace

void add_witness_command(Commands& commands) {
  const Arguments own{{"DIR", "Where to keep the heads"},
                      kPublicKey,
                      duration_argument("--interval", "The rest between looks", kInterval),
                      {"--once", "Look once, and exit", Argument::kFlag},
                      {"--accept-restore", "Go on after a restore that lost witnessed rows", Argument::kFlag}};
  commands.push_back({"Audit", "witness", "Follow a gateway, keep its heads, and exit 1 on a fork or a rollback",
                      own + server_arguments(), witness});
}

}  // namespace kslate::cli
