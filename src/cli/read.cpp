#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/gateway.h"
#include "cli/row_text.h"
#include "cli/terminal.h"
#include "model/limits.h"

namespace kslate::cli {
namespace {

std::string time_in(const Json& object, std::string_view name) {
  return local_time(from_json<Timestamp>(object.at(name)));
}

void print_written(std::string_view indent, std::string_view label, const Json& written) {
  const Json* value = written.find("value");
  print_line(fmt::format("{}{}v{}  {}{}", indent, label, written.at("version").as_int64(),
                         value != nullptr                      ? compact(*value)
                         : written.find("redacted") != nullptr ? "(redacted)"
                                                               : "-",
                         written.find("to") != nullptr ? "  " + authority_text(written) : ""));
  print_line(fmt::format("{}    {}", indent, written_by(written)), Colour::kFaint);
  if (const Json* outdated = written.find("outdated")) {
    for (const Moved& moved : from_json<std::vector<Moved>>(*outdated))
      print_line(fmt::format("{}    outdated: {}", indent, moved_text(moved)), Colour::kRed);
  }
}

void print_field(std::string_view name, const Json& field) {
  const int64_t version = field.at("version").as_int64();
  if (version == 0) return print_line(fmt::format("{}  (unwritten)", name), Colour::kFaint);
  if (const Json* entries = field.find("entries")) {
    const int64_t count = field.find("count") != nullptr ? field.at("count").as_int64() : version;
    print_line(fmt::format("{}  ({}{})", name,
                           std::ssize(entries->as_array()) == count
                               ? counted(count, "entry", "entries")
                               : fmt::format("{} of {} entries", entries->as_array().size(), count),
                           field.find("truncated") ? "; --after pages through them all" : ""));
    for (const Json& entry : entries->as_array()) print_written("  ", "", entry);
  } else if (field.text("mode") != "task") {
    print_written("", fmt::format("{}  ", name), field);
  } else if (field.text("owner").empty()) {
    print_line(fmt::format("{}  v{}  {}", name, version, field.text("state")));
  } else {
    print_line(fmt::format("{}  v{}  held by {} until {}{}", name, version, field.text("owner"),
                           time_in(field, "lease_expires_at"),
                           field.text("state") == "held" ? "" : fmt::format(" ({})", field.text("state"))));
  }
}

void print_fields(const Json& fields) {
  for (const auto& [name, field] : fields.as_object()) print_field(name, field);
}

void print_record(const Json& answer) {
  print_line(fmt::format("{}  (record version {}{})", answer.text("record"), answer.at("record_version").as_int64(),
                         answer.find("expires_at") ? ", expires " + time_in(answer, "expires_at") : ""),
             Colour::kBold);
  print_fields(answer.at("fields"));
}

/// Follows a paged answer's cursors, and checks each row. Returns the answer with the rows of all its pages.
Json gather_rows(Gateway& gateway, Call call, std::optional<int64_t> limit, std::vector<CheckedRow>& rows) {
  Json::Array shown;
  Json page;
  do {
    call.query["limit"] = std::to_string(limit ? *limit - std::ssize(rows) : limits::kPageRows);
    page = gateway.ask(call);
    for (const Json& row : page.at("rows").as_array()) {
      CheckedRow checked = check_shown_row(row);
      if (!rows.empty() && rows.back().row.epoch == checked.row.epoch && rows.back().row.seq == checked.row.seq + 1)
        check_link(checked, rows.back());
      rows.push_back(std::move(checked));
      shown.push_back(row);
    }
    call.query["cursor"] = page.text("next");
  } while (!call.query["cursor"].empty() && std::ssize(rows) != limit);
  page.set("rows", std::move(shown));
  return page;
}

}  // namespace

void whoami(const Arguments& arguments) {
  const Json answer = Gateway(arguments).ask({.op = Op::kWhoami});
  if (arguments.json) return print_json(answer);
  print_line(fmt::format("{} ({})", answer.text("identity"), answer.text("identity_strength")));
}

void classes(const Arguments& arguments) {
  const Json answer = Gateway(arguments).ask({.op = Op::kListClasses});
  if (arguments.json) return print_json(answer);
  for (const Json& name : answer.at("classes").as_array()) print_line(name.as_string());
}

void get(const Arguments& arguments) {
  Call call = call_for(arguments.field.empty() ? Op::kGetRecord : Op::kGetField, arguments);
  if (arguments.field.empty() && (arguments.after || arguments.limit))
    throw UsageError("--after and --limit need a FIELD");
  add_query(call, "after", arguments.after);
  add_query(call, "limit", arguments.limit);
  add_query(call, "at", arguments.at);
  const Json answer = Gateway(arguments).ask(call);
  if (arguments.json) return print_json(answer);
  if (!arguments.field.empty()) return print_field(arguments.field, answer);
  print_record(answer);
}

void status(const Arguments& arguments) {
  const Call call = call_for(Op::kGetView, arguments);
  const Json view = Gateway(arguments).ask(call);
  if (arguments.json) return print_json(view);
  print_record(view.at("record"));
  if (!view.at("sources").as_array().empty() || view.find("elsewhere") != nullptr)
    print_line("sources:", Colour::kBold);
  for (const Json& source : view.at("sources").as_array()) {
    print_line(fmt::format("  {:<9} {}", source.text("state"), source.text("record")),
               source.text("state") == "current" ? Colour::kPlain : Colour::kRed);
  }
  if (const Json* elsewhere = view.find("elsewhere")) {
    for (const Json& cited : elsewhere->as_array())
      print_line(fmt::format("  unchecked {}:{}", cited.text("store"), cited.text("record")));
  }
  if (view.find("truncated") != nullptr) print_line("  and more than a view holds");
  print_line("basis, for --basis:", Colour::kBold);
  for (const Json& seen : view.at("basis").as_array())
    print_line(fmt::format("  {}@{}", seen.text("record"), seen.text("digest")));
}

void archive(const Arguments& arguments) {
  Call call = call_for(Op::kGetArchive, arguments);
  add_query(call, "epoch", arguments.epoch);
  add_query(call, "limit", "1");
  const Json snapshot = Gateway(arguments).ask(call).at("snapshot");
  if (arguments.json) return print_json(snapshot);
  print_line(fmt::format("{}  (epoch {}, expired {})", snapshot.text("record"), snapshot.text("epoch"),
                         time_in(snapshot, "expires_at")),
             Colour::kBold);
  print_fields(snapshot.at("fields"));
}

void resume(const Arguments& arguments) {
  Call call = call_for(Op::kResume, arguments);
  add_query(call, "role", arguments.role);
  const Json answer = Gateway(arguments).ask(call);
  if (arguments.json) return print_json(answer);
  print_line(fmt::format("checkpoint of {}, saved at {}, record version {}", answer.text("role"),
                         time_in(answer, "saved_at"), answer.at("saved_record_version").as_int64()),
             Colour::kBold);
  const Json* document = answer.find("document");
  document != nullptr ? print_json(*document) : print_line("(redacted)");
  print_line(answer.at("changed_fields").as_object().empty() ? "nothing has changed since" : "changed since:",
             Colour::kBold);
  print_fields(answer.at("changed_fields"));
}

void history(const Arguments& arguments) {
  const bool whole_class = arguments.record.find('/') == std::string::npos;
  if (whole_class ? !arguments.field.empty() : !arguments.since.empty())
    throw UsageError("--field is for a record, and --since for a class");
  Call call = call_for(whole_class ? Op::kClassHistory : Op::kHistory, arguments);
  const auto ago = parse_duration(arguments.since);
  add_query(call, "since", ago ? format_time(system_now() - *ago) : arguments.since);
  add_query(call, "field", arguments.field);
  add_query(call, "author", arguments.author);
  add_query(call, "outcome", arguments.outcome);
  Gateway gateway(arguments);
  std::vector<CheckedRow> rows;
  const Json answer = gather_rows(gateway, call, arguments.limit, rows);
  if (arguments.json) return print_json(answer);
  for (const CheckedRow& row : rows) print_history_row(row, whole_class);
}

void blame(const Arguments& arguments) {
  const Call call = call_for(Op::kBlame, arguments);
  Gateway gateway(arguments);
  std::vector<CheckedRow> rows;
  const Json answer = gather_rows(gateway, call, arguments.limit, rows);
  if (arguments.json) return print_json(answer);
  const Json definition = gateway.ask({.op = Op::kGetClass, .class_name = call.class_name});
  print_blame(call.field, definition.at("fields").at(call.field), rows);
}

}  // namespace kslate::cli
