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
      run({.op = op<api::Append>(),
           .class_name = "c",
           .id = id,
           .field = "log",
           .members = Json::object({{"value", 1}})});
      run({.op = op<api::RequestValue>(),
           .class_name = "c",
           .id = id,
           .members = Json::object({{"field", "note"}, {"value", 1}})});
    }
  }
  ~Gateway() {
    Call call{.op = op<api::VerifyStore>()};
    do {
      const Json page = run(call).document();
      require(page.find("error") == nullptr, compact(page));
      call.members.set("cursor", page.text("next"));
    } while (!call.members.text("cursor").empty());
    engine_.reset();
    std::filesystem::remove_all(folder_);
  }

  Reply run(Request request) { return engine_->run({who_}, std::move(request)); }
  Reply run(Call call) { return run(decode(std::move(call))); }

 private:
  std::filesystem::path folder_ = std::filesystem::temp_directory_path() / ("kslate-fuzz-" + random_hex(8));
  PrincipalPtr who_ = std::make_shared<Principal>(Principal{"apikey:a"});
  std::optional<Engine> engine_;
};

}  // namespace

Reply run_checked(Request request) {
  // Never destroyed at exit, since the statics that its threads use may go first.
  static auto& gateway = *new std::optional<Gateway>();
  static int calls = 0;
  if (calls++ % kCallsPerStore == 0) gateway.emplace();
  Reply reply = gateway->run(std::move(request));
  const Json document = Reply(reply).document();
  const std::string text = compact(document);
  require(!reply.refusal || kind_of(reply.refusal->code).http_status < 500, text);
  require(parse_json(text) == document, text);
  return reply;
}

std::vector<std::string> lines_of(std::string_view input) {
  std::vector<std::string> lines = absl::StrSplit(std::string(input), '\n', absl::SkipEmpty());
  std::erase_if(lines, [](const std::string& line) { return line.find("wait") != std::string::npos; });
  return lines;
}

}  // namespace kslate::fuzz
