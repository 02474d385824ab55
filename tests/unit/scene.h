#pragma once

#include "rules/apply.h"
#include "rules/decide.h"
#include "support.h"

namespace kslate {

/// One record and one write, put through the rules with no store.
struct Scene {
  RecordClass definition = policy_of(R"({
    idPattern: "t-[0-9]+",
    fields: {plan: {}, note: {mode: soft}, log: {mode: append}, work: {mode: task, lease: 60s},
             status: {type: string, enum: [open, resolved]}},
    roles: {agent: {identities: ["apikey:*"], read: ["*"], write: ["*"], claim: ["*"]}}})")
                               .front()
                               .definition;
  Catalog catalog;
  Principal who{"apikey:a"};
  RecordState state{.record = "things/t-1", .epoch = "e1"};
  Timestamp now{std::chrono::hours(500000)};
  std::optional<LabelledRead> seen;
  std::optional<KeptAnswer> earlier;

  Field& field(std::string_view name) { return *std::ranges::find(definition.fields, name, &Field::name); }

  /// Applies the row too, if there is one.
  template <class Typed>
  Decision write(const std::string& name, const std::string& body) {
    Request request = decode({.op = op<Typed>(), .members = parse_json(body)});
    Write asked = request.fault ? Typed() : request.as<Typed>();
    asked.fault = request.fault;
    asked.command.record = state.record;
    asked.command.field = name;
    try {
      Decision decision =
          decide(asked.command, admit(catalog, definition, who, asked),
                 {.definition = definition,
                  .who = who,
                  .state = state,
                  .time = {now},
                  .at = now,
                  .label = {.here = seen ? &*seen : nullptr,
                            .read_since = [](Timestamp) { return std::map<std::string, const LabelledRead*>(); }},
                  .earlier = earlier ? &*earlier : nullptr,
                  .request_digest = "request",
                  .premised = [&](const std::string&) -> const RecordState& { return state; },
                  .value_of = [](const std::string&) { return std::optional<Json>(); },
                  .written_value = [] { return Json(); },
                  .catalog = &catalog});
      if (decision.row) apply_row(state, *decision.row, digest_of(canonical(encode_row(*decision.row))));
      return decision;
    } catch (const Refusal& refusal) {
      return {.refusal = refusal};
    }
  }
};

inline std::string outcome_of(const Decision& decision) {
  if (decision.refusal) return std::string(kind_of(decision.refusal->code).name);
  return std::string(decision.row ? kApplied : "REPLAYED");
}

}  // namespace kslate
