// The command that tries a changed policy on a store's history.

#include <fmt/format.h>

#include "cli/operating.h"
#include "engine/upkeep/rehearsal.h"
#include "server/stores.h"

namespace kslate::cli {
namespace {

void print_difference(const Difference& write) {
  print_line(fmt::format("{} seq {}: {}{}{} by {} at {} was {}, and would be {}", write.record, write.seq, write.op,
                         write.field.empty() ? "" : " ", write.field, write.author, local_time(write.at), write.was,
                         write.would_be));
  if (!write.message.empty()) print_line("    " + write.message, Colour::kFaint);
}

void run_rehearsal(const Input& input) {
  const auto store = server::open_store(store_to_run(input), server::StoreUse::kRead);
  const int64_t most = input.count("--limit").value_or(0);
  std::vector<Difference> shown;
  int64_t differences = 0;
  Rehearsed rehearsed;
  try {
    rehearsed = rehearse(*store, load_policy(read_policy(input.text("POLICY"))), [&](const Difference& write) {
      if (++differences <= most) shown.push_back(write);
    });
  } catch (const ConfigError& error) {
    if (input.wants_json()) print_json(Json::object({{"loads", false}, {"error", error.what()}}));
    throw std::runtime_error(fmt::format("a gateway would not load the policy: {}", error.what()));
  }

  if (input.wants_json()) {
    print_json(Json::object({{"loads", true},
                             {"removed_classes", to_json(rehearsed.removed)},
                             {"writes", rehearsed.writes},
                             {"by_rights_only", rehearsed.by_rights_only},
                             {"judged_otherwise", differences},
                             {"differences", to_json(shown)}}));
    return;
  }
  print_line("a gateway would load the policy", Colour::kGreen);
  for (const std::string& name : rehearsed.removed) print_line("it would remove the class " + name, Colour::kRed);
  std::ranges::for_each(shown, print_difference);
  if (differences > most) print_line(fmt::format("and {} more; raise --limit to see them", differences - most));
  print_line(fmt::format("{} of {} would have been judged otherwise", differences,
                         counted(rehearsed.writes, "write", "writes")),
             Colour::kBold);
  if (rehearsed.by_rights_only > 0) {
    print_line(
        fmt::format("for {} whose payload is gone, only the author's rights were judged", rehearsed.by_rights_only),
        Colour::kFaint);
  }
}

}  // namespace

void add_rehearse_command(Commands& commands) {
  Argument limit = number_argument("--limit", "Show at most this many writes", 0);
  limit.default_value = "100";
  commands.push_back({"Control",
                      "rehearse",
                      "Show which past writes a changed policy would have judged otherwise",
                      {{"POLICY", "The changed file or folder"}, store_argument(), limit, kJson},
                      run_rehearsal});
}

}  // namespace kslate::cli
