#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/gateway.h"
#include "cli/terminal.h"
#include "model/limits.h"

namespace kslate::cli {
namespace {

void print_request(const Json& row) {
  const Json* value = row.find("value");
  print_line(fmt::format("{} #{}  {} = {}", row.text("record"), row.at("seq").as_int64(), row.text("field"),
                         value != nullptr ? compact(*value) : "(redacted)"));
  print_line("    asked " + written_by(row), Colour::kFaint);
}

void show_request(const Arguments& arguments) {
  Call call = call_for(Op::kGetRequest, arguments);
  add_query(call, "wait_seconds", arguments.wait_seconds);
  const Json found = Gateway(arguments).ask(call);
  if (arguments.json) return print_json(found);
  print_request(found.at("request"));
  const Json& answer = found.at("answer");
  print_line(fmt::format("    {}{}", found.text("state"), answer.is_null() ? "" : " " + written_by(answer)));
}

}  // namespace

void requests(const Arguments& arguments) {
  if (arguments.request) return show_request(arguments);
  Call call = call_for(Op::kListRequests, arguments);
  Gateway gateway(arguments);
  Json::Array open;
  do {
    add_query(call, "limit", arguments.limit ? *arguments.limit - std::ssize(open) : limits::kPageRows);
    const Json page = gateway.ask(call);
    std::ranges::copy(page.at("requests").as_array(), std::back_inserter(open));
    call.query["cursor"] = page.text("next");
  } while (!call.query["cursor"].empty() && std::ssize(open) != arguments.limit);
  if (arguments.json) return print_json(Json::object({{"requests", open}}));
  std::ranges::for_each(open, print_request);
}

}  // namespace kslate::cli
