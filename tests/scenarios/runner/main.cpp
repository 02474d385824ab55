// Runs the lines of each scenario, as one test for each kind of store. ../README.md describes the lines.

#include <absl/strings/str_split.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "engine/handlers.h"
#include "script.h"
#include "stage.h"
#include "values.h"

namespace kslate::scenarios {
namespace {

constexpr std::string_view kLeadMayDoAnything =
    R"({"lead": {"identities": ["apikey:lead"], "read": ["*"], "write": ["*"], "claim": ["*"], "redact": true}})";

class ScenarioTest : public testing::Test {
 public:
  ScenarioTest(Scenario scenario, const std::string& store_kind) : scenario_(std::move(scenario)), stage_(store_kind) {}

  void TestBody() override {
    try {
      run(scenario_.lines);
    } catch (const std::exception& error) {
      ADD_FAILURE_AT(scenario_.file.c_str(), line_->number) << line_->text << "\n" << loop_items_ << error.what();
      return;
    }
    const Answer verified = stage_.send_for_all_pages({.identity = "local:verifier", .reads_everything = true},
                                                      {.op = op<api::VerifyStore>()});
    EXPECT_EQ(verified.outcome, "OK") << compact(verified.body);
  }

 private:
  void run(std::span<const Line> lines) {
    for (auto line = lines.begin(); line != lines.end();) {
      const auto end =
          std::find_if(line + 1, lines.end(), [&](const Line& next) { return next.indent <= line->indent; });
      line_ = &*line;
      if (line->text.starts_with("for ") == (end == line + 1))
        throw std::runtime_error("only a loop has lines under it");
      if (end == line + 1) {
        run_statement(line->text);
      } else {
        run_loop(line->text.substr(4), {line + 1, end});
      }
      line = end;
    }
  }

  void run_loop(std::string head, std::span<const Line> body) {
    const std::vector<std::string> names = absl::StrSplit(take_word(head), ',');
    if (take_word(head) != "in") throw std::runtime_error("write: for NAME in LIST");
    const Json items = values_.evaluate(head);
    if (items.as_array().empty()) throw std::runtime_error("the loop has nothing to repeat");
    const std::string outer_items = loop_items_;
    for (const Json& item : items.as_array()) {
      for (size_t index = 0; index < names.size(); ++index) {
        values_.name(names[index], names.size() == 1 ? item : item.as_array().at(index));
      }
      loop_items_ = fmt::format("{}with {:.200}\n", outer_items, compact(item));
      run(body);
    }
    loop_items_ = outer_items;
  }

  void run_statement(const std::string& statement) {
    std::string rest = statement;
    const std::string keyword = take_word(rest);
    if (keyword == "let") {
      const std::string name = take_word(rest);
      values_.name(name, values_.evaluate(rest));
    } else if (keyword == "check") {
      const std::string pattern = take_expectation(rest);
      if (pattern.empty()) throw std::runtime_error("write: check VALUE -> PATTERN");
      require_match(pattern, values_.evaluate(rest));
    } else if (keyword == "policy") {
      while (!rest.empty()) stage_.install_file(scenario_.file.parent_path() / "../policies" / take_word(rest));
    } else if (keyword == "class" || keyword == "amend" || keyword == "copy" || keyword == "drop") {
      change_class(keyword, rest);
    } else if (keyword == "pass") {
      stage_.pass(parse_duration(values_.expand(rest)).value());
    } else if (statement == "upkeep") {
      stage_.upkeep();
    } else if (statement == "restart") {
      stage_.restart();
    } else if (rest.starts_with("= ")) {
      values_.name(keyword, run_call(rest.substr(2)));
    } else {
      run_call(statement);
    }
  }

  void change_class(const std::string& keyword, std::string rest) {
    const std::string name = values_.expand(take_word(rest));
    if (keyword == "drop") return stage_.drop(name);
    if (keyword == "copy") return stage_.install(values_.expand(rest), stage_.spec(name));
    Json spec = keyword == "amend" ? stage_.spec(name) : Json::object({{"roles", parse_json(kLeadMayDoAnything)}});
    const Json changes = values_.evaluate(rest);
    for (const auto& [key, value] : changes.as_object()) {
      spec.erase(key);
      if (!value.is_null()) spec.add(key, value);
    }
    stage_.install(name, spec);
  }

  Json run_call(std::string rest) {
    std::string pattern = take_expectation(rest);
    const std::string outcome = pattern.empty() ? "OK" : values_.expand(take_word(pattern));
    Principal who{"apikey:" + values_.expand(take_word(rest))};
    std::map<std::string, std::string> options{{"scope", ""}, {"key", ""},  {"strength", "shared-secret"},
                                               {"as", ""},    {"body", ""}, {"pages", ""}};
    std::string word;
    while ((word = take_word(rest)).find('=') != std::string::npos) {
      options.at(word.substr(0, word.find('='))) = values_.expand(word.substr(word.find('=') + 1));
    }
    who.strength = kStrengths.parse(options["strength"]).value();
    Call call = call_named(values_.expand(word), rest);
    call.label = options["scope"];
    call.idempotency_key = options["key"];
    call.by_model = options["as"] == "model";
    const Json members = rest.empty() ? Json::object() : values_.evaluate(rest);
    if (!call.op->writes()) call.members = members;
    const std::string body = options["body"] == "text" ? members.as_string() : compact(members);

    const Answer answer =
        options["pages"] == "all" ? stage_.send_for_all_pages(who, call) : stage_.send(who, call, body);
    if (answer.outcome != outcome) {
      throw std::runtime_error(
          fmt::format("the outcome is {}, not {}: {:.2000}", answer.outcome, outcome, compact(answer.body)));
    }
    if (!pattern.empty()) require_match(pattern, answer.body);
    return answer.body;
  }

  /// Takes from `rest` the words that name what the operation acts on.
  Call call_named(const std::string& name, std::string& rest) const {
    const auto found = std::ranges::find(operations(), name, &Operation::name);
    if (found == operations().end()) throw std::runtime_error("no operation is named " + name);
    const Op operation = *found;
    Call call{.op = operation};
    if (operation->names_class()) {
      std::tie(call.class_name, call.id) =
          std::pair<std::string, std::string>(absl::StrSplit(values_.expand(take_word(rest)), absl::MaxSplits('/', 1)));
    }
    if (operation->names_field()) call.field = values_.expand(take_word(rest));
    if (operation->names_value_request()) call.value_request = values_.expand(take_word(rest));
    return call;
  }

  void require_match(const std::string& pattern, const Json& value) const {
    if (const auto fault = values_.mismatch(pattern, value)) {
      throw std::runtime_error(fmt::format("the value{:.1000}\nin {:.2000}", *fault, compact(value)));
    }
  }

  const Scenario scenario_;
  Stage stage_;
  Values values_;
  /// Where the scenario is, for the report of a failure.
  const Line* line_ = nullptr;
  std::string loop_items_;
};

void register_scenarios(const std::filesystem::path& file) {
  for (const std::string store_kind : {"embedded", "postgres"}) {
    const std::string suite = file.stem().string() + "/" + store_kind;
    for (const Scenario& scenario : read_scenarios(file)) {
      std::string name = scenario.name;
      std::ranges::replace_if(name, [](unsigned char character) { return std::isalnum(character) == 0; }, '_');
      testing::RegisterTest(suite.c_str(), name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                            [=]() -> testing::Test* { return new ScenarioTest(scenario, store_kind); });
    }
  }
}

}  // namespace
}  // namespace kslate::scenarios

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(KSLATE_TEST_FOLDER)) {
    if (entry.path().extension() == ".txt" && entry.path().filename() != "CMakeLists.txt") files.insert(entry.path());
  }
  for (const auto& file : files) kslate::scenarios::register_scenarios(file);
  return RUN_ALL_TESTS();
}
