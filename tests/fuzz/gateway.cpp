#include "gateway.h"

#include <absl/strings/str_split.h>

#include "base/crypto.h"
#include "engine/engine.h"
#include "policy/policy.h"
#include "store/sqlite/sqlite_store.h"
#include "target.h"

namespace kslate::fuzz {
namespace {

constexpr int kCallsPerStore = 2000;

class Gateway {
 public:
  Gateway() : engine_(std::in_place, open_sqlite_store(folder_)) {
    engine_->classes().install(load_policy({read_source(KSLATE_FUZZ_POLICY)}), "fuzz");
    // Enough for every listing to have pages.
    for (const char* id : {"a", "b", "c", "a", "a"}) {
      run({.op = Op::kAppend, .class_name = "c", .id = id, .field = "log", .body = R"({"value": 1})"});
      run({.op = Op::kRequest, .class_name = "c", .id = id, .body = R"({"field": "note", "value": 1})"});
    }
  }
  ~Gateway() {
    Call call{.op = Op::kVerifyStore};
    do {
      const Reply page = run(call);
      require(!page.refused(), compact(page.body));
      call.query["cursor"] = page.body.text("next");
    } while (!call.query["cursor"].empty());
    engine_.reset();
    std::filesystem::remove_all(folder_);
  }

  Reply run(Call call) { return engine_->run(who_, std::move(call)); }

 private:
  std::filesystem::path folder_ = std::filesystem::temp_directory_path() / ("kslate-fuzz-" + random_hex(8));
  PrincipalPtr who_ = std::make_shared<Principal>(Principal{"apikey:a"});
  std::optional<Engine> engine_;
};

}  // namespace

Reply run_checked(Call call) {
  // Never destroyed at exit, since the statics that its threads use may go first.
  static auto& gateway = *new std::optional<Gateway>();
  static int calls = 0;
  if (calls++ % kCallsPerStore == 0) gateway.emplace();
  Reply reply = gateway->run(std::move(call));
  const std::string answer = compact(reply.body);
  require(reply.status < 500, answer);
  require(parse_json(answer) == reply.body, answer);
  return reply;
}

std::vector<std::string> lines_of(std::string_view input) {
  std::vector<std::string> lines = absl::StrSplit(std::string(input), '\n', absl::SkipEmpty());
  std::erase_if(lines, [](const std::string& line) { return line.find("wait") != std::string::npos; });
  return lines;
}

}  // namespace kslate::fuzz
