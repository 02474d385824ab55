#include "engine/rate_limit.h"

#include <gtest/gtest.h>

namespace kslate {
namespace {

using namespace std::chrono_literals;

constexpr RateLimit::Clock::time_point kStart(1h);

int taken(RateLimit& limit, const std::string& identity, RateLimit::Clock::duration after) {
  int count = 0;
  while (count < 1000 && limit.take(identity, 1, kStart + after)) ++count;
  return count;
}

TEST(RateLimit, GivesEachIdentityABucketThatRefillsEvenlyAndNoFurtherThanFull) {
  RateLimit limit(10, 1s);
  EXPECT_EQ(taken(limit, "a", 0s), 10);
  EXPECT_EQ(taken(limit, "b", 0s), 10);
  EXPECT_EQ(taken(limit, "a", 350ms), 3);
  EXPECT_EQ(taken(limit, "a", 1h), 10);
}

TEST(RateLimit, ALargeAmountIsPaidOffBeforeTheNext) {
  RateLimit limit(10, 1s);
  EXPECT_TRUE(limit.take("a", 30, kStart));
  EXPECT_EQ(taken(limit, "a", 2s), 0);
  EXPECT_EQ(taken(limit, "a", 2100ms), 1);
}

TEST(RateLimit, ZeroIsNoLimit) {
  RateLimit limit(0, 1s);
  EXPECT_EQ(taken(limit, "a", 0s), 1000);
}

TEST(RateLimit, ACrowdOfIdentitiesDoesNotRefillAnEmptyBucket) {
  RateLimit limit(10, 1s);
  EXPECT_EQ(taken(limit, "flood", 0s), 10);
  for (int number = 0; number < 50000; ++number) ASSERT_TRUE(limit.take(std::to_string(number), 1, kStart));
  EXPECT_EQ(taken(limit, "flood", 0s), 0);
}

}  // namespace
}  // namespace kslate
