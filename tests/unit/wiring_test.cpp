#include "agents/setup/wiring.h"

#include <gtest/gtest.h>

namespace kslate::agents {
namespace {

TEST(Wiring, ATypoInATablesNameIsReported) {
  for (const char* text : {"[=]", "[é]", "[{\"a\": 1}]"})
    EXPECT_THROW(with_server(host_named("codex"), text), std::runtime_error) << text;
}

TEST(Wiring, CanBeRepeatedAndUndoneToTheByte) {
  const std::vector<std::string> texts{"", "{\"model\":\"x\"}", "\xEF\xBB\xBF{\r\n\t\"model\": \"x\" // why\r\n}\r\n",
                                       "{\n    \"a\": [1, 2,],\n    /* last */\n}\n",
                                       R"({
  "hooks": {
    "SessionStart": [
      {"hooks": [{"command": "mine"}]}
    ]
  },
  "mcpServers": {"other": {}}
}
)"};
  for (const char* name : {"claude", "gemini", "cursor"}) {
    const Host& host = host_named(name);
    for (const std::string& text : texts) {
      const std::string wired = with_server(host, with_hooks(host, text));
      EXPECT_EQ(hooks_in(host, wired).size(), host.events.size()) << wired;
      EXPECT_EQ(with_server(host, with_hooks(host, wired)), wired);
      EXPECT_EQ(without_hooks(host, without_server(host, wired)), text);
    }
  }
}

TEST(Wiring, LeavesAHookThatSharesItsGroup) {
  EXPECT_EQ(without_hooks(host_named("claude"),
                          R"({"hooks":{"Stop":[{"hooks":[{"command":"kslate hook claude"},{"command":"mine"}]}]}})"),
            R"({"hooks":{"Stop":[{"hooks":[{"command":"mine"}]}]}})");
}

TEST(Wiring, TakesCodexsServerOutWithWhatCodexAddedToIt) {
  const Host& codex = host_named("codex");
  const std::string before = "model = \"x\" # why\n\n[mcp_servers.other]\ncommand = \"o\"\n";
  const std::string after = "[tui]\nwide = true\n";
  const std::string wired = with_server(codex, before);
  EXPECT_EQ(without_server(codex, wired), before);
  EXPECT_EQ(without_server(codex, wired + after + "[mcp_servers.kslate.env]\nA = \"\"\"\nb\"\"\"\n"), before + after);
}

TEST(Wiring, RefusesWhatItCannotMergeInto) {
  const Host& claude = host_named("claude");
  for (const char* text : {"[]", "{", R"({"hooks": []})", R"({"hooks": {"Stop": {}}})", "\xFF\xFE{"})
    EXPECT_THROW(with_hooks(claude, text), std::runtime_error) << text;
  EXPECT_THROW(with_server(claude, R"({"mcpServers": {"kslate": {"args": ["mcp", "--local"]}}})"), std::runtime_error);
  for (const char* text : {"a = ", "mcp_servers = { other = {} }"})
    EXPECT_THROW(with_server(host_named("codex"), text), std::runtime_error) << text;
}

}  // namespace
}  // namespace kslate::agents
