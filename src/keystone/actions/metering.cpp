#include "keystone/actions/metering.h"

#include <fmt/format.h>

#include "base/text.h"

namespace kslate::keystone {

void add_attempt(Edit& edit, ModelCall call, const Json& attempt, const Usage& reserved) {
  const bool has_failed = attempt.text("state") == "failed";
  call.used += Usage::of(attempt);
  call.used.calls += has_failed ? 0 : 1;
  if (has_failed || (attempt.find("error") == nullptr && attempt.find("usage_unknown") == nullptr))
    call.reserved += {0, -reserved.input_tokens, -reserved.output_tokens, -reserved.cost};
  call.is_open_ended = false;
  edit.append("attempts", attempt).put("used", call.tally()).put("state", attempt.at("state"));
}

Record log_call(Session& session, const std::string& id, const std::string& goal, const Citations& cites,
                const std::string& route, const Json& attempt) {
  const Record place = session.find("calls", id);
  Edit edit(place);
  edit.put("goal", goal).put("request", Json::object({{"route", route}, {"model", attempt.at("model")}}), cites);
  if (!place.exists()) {
    add_attempt(edit, {}, attempt);
  } else if (session.entry_values(place, "attempts") != Json::Array{attempt}) {
    throw std::runtime_error(fmt::format("the call {} exists, and differs; choose another id", in_quotes(id)));
  }
  return session.create(place, edit);
}

void log_reports(const Workspace& workspace, const Run& run, const std::vector<ReportedUsage>& reports) {
  if (reports.empty()) return;
  Session session(workspace, "hub", {"hub"}, {"goal"});
  const Citation start = run.record.cite("start");
  for (const Record& call : session.list("calls", Json::object({{"goal", run.start.goal}}))) {
    // A call with a body is one that hub made, and so is not the host's.
    if (call.cites("request", start) && call.value("request").find("body") == nullptr) return;
  }
  const Citations cites{start, session.get("goals", run.start.goal).cite("purpose")};
  for (int number = 0; const ReportedUsage& report : reports) {
    Json attempt = report.usage.json().add("state", "finished").add("model", report.model);
    attempt.erase("calls");
    if (!report.has_cost) attempt.add("cost_unknown", true);
    log_call(session, fmt::format("{}-usage-{}-{}", run.id, run.start.attempt, ++number), run.start.goal, cites,
             report.host, attempt);
  }
}

}  // namespace kslate::keystone
