#include "base/time.h"

#include <gtest/gtest.h>

namespace kslate {
namespace {

TEST(Times, OnlyThoseThatCanBePrintedAgainAreRead) {
  for (const char* text : {"infinite-past", "infinite-future", "300000-01-01T00:00:00Z", "-40000-01-01T00:00:00Z"})
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  for (const char* text : {"0000-01-01T00:00:00.000000Z", "9999-12-31T23:59:59.999999Z"})
    EXPECT_EQ(format_time(parse_time(text).value()), text);
}

}  // namespace
}  // namespace kslate
