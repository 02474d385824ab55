#include <fmt/format.h>

#include <fstream>

#include "support.h"

namespace kslate {
namespace {

class CanonicalJson : public testing::TestWithParam<int> {};

TEST_P(CanonicalJson, AgreesWithNodeAndParsesBackToItself) {
  constexpr int kDocuments = 5000;
  const ScratchFolder folder;
  const std::string cases = folder.path / "cases";
  const std::string command =
      fmt::format("node '{}/canonical_cases.js' {} {} > '{}'", KSLATE_TEST_FOLDER, GetParam(), kDocuments, cases);
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(concurrency-mt-unsafe): the test has one thread.
  std::ifstream lines(cases);
  int count = 0;
  for (std::string sent, expected; std::getline(lines, sent) && std::getline(lines, expected); ++count) {
    ASSERT_EQ(canonical(parse_json(sent)), expected) << sent;
    ASSERT_EQ(canonical(parse_json(expected)), expected);
  }
  EXPECT_EQ(count, kDocuments);
}

INSTANTIATE_TEST_SUITE_P(Seeds, CanonicalJson, testing::Values(1, 2, 3, 4));

TEST(Json, KeepsTheseAsTheyAre) {
  for (const char* text : {"9007199254740993", "-9223372036854775808", "18446744073709551615", "100000000000000000000",
                           R"("a\u0000b")", R"({"":[]})"}) {
    EXPECT_EQ(canonical(parse_json(text)), text);
  }
}

TEST(Json, RefusesWhatItCouldNotKeepExactly) {
  for (const char* text : {"18446744073709551617", "-9223372036854775809", "1e999", R"("\ud800")", R"("\udc00x")",
                           "\"\xff\"", R"({"a":1,"a":2})", "[1,]", "01", "1 2", "", "NaN", "\"a\nb\""}) {
    EXPECT_THROW(parse_json(text), JsonError) << text;
  }
}

TEST(Json, BoundsNesting) {
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(compact(parse_json(nested(64), 64)), nested(64));
  EXPECT_THROW(parse_json(nested(65), 64), JsonError);
  EXPECT_THROW(parse_json(nested(500000), 64), JsonError);
}

}  // namespace
}  // namespace kslate
