#include "keystone/running/secrets.h"

#include <gtest/gtest.h>

namespace kslate::keystone {
namespace {

TEST(Secrets, AreKnownByTheirVariablesNames) {
  for (const std::string name : {"ANTHROPIC_API_KEY", "GH_TOKEN", "PGPASSWORD", "AWS_SECRET_ACCESS_KEY", "MYSQL_PWD",
                                 "db_pass", "npm_config__authToken", "API_KEY_2", "SENTRY_DSN", "KEYSTONE_TOKEN_MEM"}) {
    EXPECT_EQ(Secrets({}, {{name, "hunter2\n"}}).masked("it is hunter2."), "it is ${" + name + "}.");
  }
  for (const char* name :
       {"PWD", "OLDPWD", "KEYSTONE_RUN", "SSH_AUTH_SOCK", "GIT_AUTHOR_NAME", "TOKEN_FILE", "MAX_TOKENS", "PATH"})
    EXPECT_EQ(Secrets({}, {{name, "hunter2"}}).masked("hunter2"), "hunter2") << name;
  EXPECT_EQ(Secrets({}, {{"USE_AUTH", "true"}, {"PIN_KEY", "1"}}).masked("true 1"), "true 1");
}

TEST(Secrets, AreMaskedInOtherFormsToo) {
  const Secrets secrets(
      {}, {{"SIGNING_KEY", "first line\nsecond \"line\""}, {"DATABASE_URL", "postgres://postgres:postgres@db/x"}});
  EXPECT_EQ(secrets.masked(R"({"out": "first line\nsecond \"line\""})"), R"({"out": "${SIGNING_KEY}"})");
  EXPECT_EQ(secrets.masked("> first line\r\n"), "> (secret)\r\n");
  EXPECT_EQ(secrets.masked("postgres://postgres:postgres@db/x"), "postgres://postgres:(secret)@db/x");
}

TEST(Secrets, AreFoundInACommandsWords) {
  const auto masked = [](const std::string& command) { return Secrets({command}, {}).masked(command); };
  EXPECT_EQ(masked("agent --verbose --api-key sk-12345678 --max-tokens 10000000"),
            "agent --verbose --api-key (secret) --max-tokens 10000000");
  EXPECT_EQ(masked("MY_TOKEN='abcdefgh' agent --password=12345678"), "MY_TOKEN='(secret)' agent --password=(secret)");
  EXPECT_EQ(masked("agent --api-key \"$OPENAI_API_KEY\""), "agent --api-key \"$OPENAI_API_KEY\"");
}

TEST(Secrets, NeverLeaveAMaskedCommandToBeRun) {
  const std::string typed = "MY_TOKEN=abcdefgh make test";
  const std::string recorded = masked_commands({typed}).front();
  EXPECT_EQ(recorded.find("abcdefgh"), std::string::npos);
  EXPECT_EQ(unmasked_command(recorded, {"other", typed}), typed);
  EXPECT_THROW(unmasked_command(recorded, {recorded}), std::runtime_error);
  EXPECT_THROW(unmasked_command("${AN_UNSET_KEY} ! -f x # masked: ${AN_UNSET_KEY}", {}), std::runtime_error);
  EXPECT_EQ(unmasked_command("curl -u \"${A_KEY}\"", {}), "curl -u \"${A_KEY}\"");
}

TEST(Secrets, HoldBackOnlyWhatMayBeTheStartOfOne) {
  const Secrets secrets({}, {{"A_KEY", "sk-abcdef"}});
  EXPECT_EQ(secrets.unfinished_in("the key is sk-ab"), 5);
  EXPECT_EQ(secrets.unfinished_in("the key is sk-ax"), 0);
}

}  // namespace
}  // namespace kslate::keystone
