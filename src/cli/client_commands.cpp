#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/declarer.h"

namespace kslate::cli {
namespace {

class ClientCommands : Declarer {
 public:
  explicit ClientCommands(const Declarer& declarer) : Declarer(declarer) {}

  void declare() {
    declare_reads();
    declare_writes();
    declare_audits();
    declare_fleet();
    declare_owners();
  }

 private:
  static void add_number(CLI::App& to, const std::string& name, std::optional<int64_t>& target, int64_t least,
                         const char* help) {
    const auto read = [&target, name, least](const std::string& text) {
      target = parse_integer(text);
      if (!target || *target < least)
        throw CLI::ValidationError(name, fmt::format("give a whole number from {}", least));
    };
    to.add_option_function<std::string>(name, read, help)->type_name("N");
  }

  static void add_text(CLI::App& to, const std::string& name, std::optional<std::string>& target, const char* help) {
    to.add_option_function<std::string>(name, [&target](const std::string& text) { target = text; }, help);
  }

  CLI::App& on_record(const char* group, const char* name, const char* summary, Run action,
                      const char* subject = "CLASS/ID") {
    CLI::App& added = command(group, name, summary, action);
    added.add_option("RECORD", in_.record, subject)->required();
    add_common(added);
    return added;
  }

  CLI::Option* add_where(CLI::App& to) {
    return to.add_option("--where", in_.where, "A field's value, or null for unwritten; may be repeated")
        ->type_name("FIELD=VALUE")
        ->allow_extra_args(false);
  }

  void add_scope(CLI::App& to) { to.add_option("--scope", in_.scope, "A label under which reads become premises"); }

  CLI::App& write(const char* name, const char* summary, Run action) {
    CLI::App& added = on_record("Write", name, summary, action);
    added
        .add_option("--based-on", in_.based_on,
                    "A premise, with CLASS/ID/ in front for another record; may be repeated")
        ->type_name("FIELD@VERSION")
        ->allow_extra_args(false)
        ->delimiter(',');
    added.add_option("--fence", in_.fences, "A task that you must still hold")
        ->type_name("TASK@VERSION")
        ->allow_extra_args(false);
    added.add_option("--epoch", in_.epoch, "Refuse the write if the record has another epoch");
    added.add_option("--idempotency-key", in_.idempotency_key, "Makes a retry safe");
    add_scope(added);
    return added;
  }

  CLI::App& field_write(const char* name, const char* summary, Run action) {
    CLI::App& added = write(name, summary, action);
    added.add_option("FIELD", in_.field, "The field's name")->required();
    add_number(added, "--expected-version", in_.expected_version, 0,
               "The field's version as you read it; 0 if unwritten");
    return with_grounds(added);
  }

  CLI::App& with_grounds(CLI::App& added) {
    add_text(added, "--evidence", in_.evidence, "What the write rests on, in words");
    added.add_option("--invocation", in_.invocation, "What produced the write")->type_name("JSON");
    added.add_option("--cites", in_.cites, "A row that the write means; may be repeated")
        ->type_name("[STORE:]CLASS/ID@DIGEST")
        ->allow_extra_args(false);
    added.add_option("--basis", in_.basis, "A record as `kslate status` showed it; may be repeated")
        ->type_name("CLASS/ID@DIGEST")
        ->allow_extra_args(false);
    return added;
  }

  CLI::App& with_value(CLI::App& added) {
    add_text(added, "VALUE", in_.value, "Text for a string field, else JSON; - reads standard input");
    added.add_option("--file", in_.file, "Read the value from a file")->type_name("FILE")->excludes("VALUE");
    return added;
  }

  CLI::App& answering(CLI::App& added) {
    add_number(added, "--answers", in_.answers, 1, "The request that this accepts");
    return with_value(added);
  }

  void declare_reads() {
    add_common(command("Read", "whoami", "Show the identity that your credential gives you", whoami));
    add_common(command("Read", "classes", "List the classes in which you have a role", classes));
    CLI::App& read = on_record("Read", "get", "Show a record, or one field", get);
    read.add_option("FIELD", in_.field, "Only this field");
    add_number(read, "--after", in_.after, 0, "For an append field: the entries after this version");
    add_number(read, "--limit", in_.limit, 1, "For an append field: at most this many entries");
    add_number(read, "--at", in_.at, 1, "The record as it stood at this record version");
    read.get_option("--at")->excludes("FIELD");
    add_scope(read);
    CLI::App& go_on = on_record("Read", "resume", "Show a role's checkpoint, and what has changed since", resume);
    go_on.add_option("--role", in_.role, "Needed if you have several");
    add_scope(go_on);
    on_record("Read", "archive", "Show an expired record as it last stood", archive)
        .add_option("--epoch", in_.epoch, "Which life of the record (default: the latest)");
  }

  void declare_writes() {
    answering(field_write("put", "Set a field", put));
    answering(field_write("append", "Add an entry to a field", append));
    CLI::App& take = field_write("claim", "Take a task, or renew its lease", claim);
    add_number(take, "--lease-seconds", in_.lease_seconds, 0, "The field's lease by default");
    take.add_flag("--renew", in_.renew, "Extend your lease and keep the version");
    take.add_flag("--next", in_.next, "Give a CLASS in place of RECORD, and take its next free task");
    add_where(take)->needs("--next");
    add_number(take, "--wait-seconds", in_.wait_seconds, 0, "How long to wait for work, up to 60");
    take.get_option("--wait-seconds")->needs("--next");
    CLI::App& give_up = field_write("release", "Give up a task", release);
    give_up.add_flag("--done", in_.done, "The task is finished");
    for (CLI::App* added : {&take, &give_up}) {
      added->add_option("--instance", in_.instance, "Tells apart holders that share an identity");
    }
    CLI::App& save = write("checkpoint", "Save a role's context", checkpoint);
    save.add_option("FILE", in_.file, "A JSON object; - reads standard input")->required();
    save.add_option("--role", in_.role, "Needed if you have several");
    add_number(save, "--record-version", in_.record_version, 0,
               "How far you had read (default: as far as --scope has, or now)");
  }

  void declare_audits() {
    CLI::App& rows =
        on_record("Audit", "history", "List writes and refusals, newest first", history, "CLASS/ID, or a whole CLASS");
    rows.add_option("--since", in_.since, "For a class: an RFC 3339 time, or how long ago, as in 2h");
    rows.add_option("--field", in_.field, "Only this field's");
    rows.add_option("--author", in_.author, "Only this identity's");
    rows.add_option("--outcome", in_.outcome, "APPLIED, refused, or an error code");
    CLI::App& who = on_record("Audit", "blame", "Show who set a field, on what basis, and what that refused", blame);
    who.add_option("FIELD", in_.field, "The field's name")->required();
    for (CLI::App* added : {&rows, &who}) add_number(*added, "--limit", in_.limit, 1, "At most this many rows");

    CLI::App& lines = on_record("Audit", "export", "Print a record's rows as JSON Lines", export_rows);
    CLI::App& check = command("Audit", "verify", "Check a record, an export, or the whole store", verify);
    check.add_option("RECORD", in_.record, "CLASS/ID");
    check.add_option("--file", in_.file, "An export; - reads standard input")->type_name("FILE")->excludes("RECORD");
    check.add_option("--expect", in_.expect, "A digest, as from a receipt, that the chain must hold")
        ->type_name("DIGEST");
    add_common(check);
    check.add_option("--with", in_.with, "Another store that rows cite; may be repeated")
        ->type_name("NAME=DIR_OR_URL")
        ->allow_extra_args(false);
    CLI::App& name = command("Audit", "digest", "Print the digest of a JSON document's canonical form", digest);
    name.add_option("FILE", in_.file, "Standard input by default");
    add_json(name);
    for (CLI::App* added : {&lines, &check}) added->add_option("--epoch", in_.epoch, "An archived life of the record");
  }

  void declare_fleet() {
    CLI::App& records = command("Read", "ls", "List a class's records, oldest first", list);
    records.add_option("CLASS", in_.record, "The class's name")->required();
    add_where(records);
    CLI::Option* task = records.add_option("--task", in_.field, "A task field");
    task->needs(records.add_option("--state", in_.state, "free, held, lapsed, done or parked")->needs(task));
    add_number(records, "--limit", in_.limit, 1, "At most this many records");
    add_scope(records);
    add_common(records);

    CLI::App& feed = on_record("Read", "watch", "Print rows as they are written", watch, "CLASS, or CLASS/ID");
    feed.add_option("--cursor", in_.cursor, "Go on after this cursor, or from `start` (default: now)");
    add_number(feed, "--limit", in_.limit, 1, "Stop after this many rows");

    for (CLI::App* added : {&on_record("Audit", "impact", "Show the writes that rested on a version", impact),
                            &on_record("Audit", "why", "Show what a version rested on", why)}) {
      added->add_option("FIELD", in_.field, "FIELD@VERSION, or FIELD for its current version")->required();
    }
    CLI::App& erase = on_record("Audit", "redact", "Erase the value and evidence of one row, for good", redact);
    add_number(erase, "SEQ,--seq", in_.seq, 1, "The row, as `history --json` numbers it");
    erase.get_option("--seq")->required();
    add_text(erase, "--evidence", in_.evidence, "Why; do not repeat the secret");
    erase.add_option("--epoch", in_.epoch, "An archived life of the record");
  }

  void declare_owners() {
    add_scope(on_record("Read", "status", "Show a record, the state of its sources, and its basis", status));
    CLI::App& open = on_record("Read", "requests", "List a class's open requests, or show one", requests,
                               "CLASS, or CLASS/ID with SEQ");
    add_number(open, "SEQ", in_.request, 1, "The request");
    add_number(open, "--wait-seconds", in_.wait_seconds, 0, "How long to wait for its answer, up to 60");
    open.get_option("--wait-seconds")->needs("SEQ");
    add_number(open, "--limit", in_.limit, 1, "At most this many requests");

    CLI::App& ask = write("request", "Ask a field's writers to give it a value", request);
    ask.add_option("FIELD", in_.field, "The field's name")->required();
    with_value(with_grounds(ask));
    CLI::App& refuse = with_grounds(write("decline", "Turn a request down", decline));
    add_number(refuse, "SEQ", in_.request, 1, "The request");
    refuse.get_option("SEQ")->required();

    CLI::App& allow = answering(field_write("grant", "Allow one identity one action, once", grant));
    allow.add_option("--to", in_.to, "Who may spend it")->type_name("IDENTITY")->required();
    add_number(allow, "--expires-seconds", in_.expires_seconds, 1, "How long it stays good");
    allow.get_option("--expires-seconds")->required();
    with_value(field_write("spend", "Use a grant up, before doing its action", spend));
    field_write("revoke", "Withdraw a grant that is unspent", revoke);
  }

  Arguments& in_ = arguments();
};

}  // namespace

void declare_client_commands(const Declarer& declarer) { ClientCommands(declarer).declare(); }

}  // namespace kslate::cli
