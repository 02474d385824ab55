#include "rules/queue.h"

#include "scene.h"

namespace kslate {
namespace {

/// Plays one step of a task's life, by name.
void play(Scene& scene, std::string_view step) {
  const int64_t note = scene.state.field("note").version;
  const std::map<std::string_view, std::string> claims{
      {"claim", "{}"},
      {"release", R"({"lease_seconds": 0})"},
      {"done", R"({"lease_seconds": 0, "done": true})"},
      {"done, having seen it", R"({"lease_seconds": 0, "done": true, "based_on": [{"field": "note", "version": )" +
                                   std::to_string(note) + "}]}"}};
  if (step == "lapse") {
    scene.now += std::chrono::seconds(60);
  } else if (step == "change") {
    ASSERT_EQ(outcome_of(scene.write<api::Put>("note", R"({"value": 1})")), "APPLIED");
  } else {
    ASSERT_EQ(outcome_of(scene.write<api::Claim>("work", claims.at(step))), "APPLIED");
  }
}

TEST(Tasks, FollowTheirTable) {
  const std::vector<std::tuple<std::vector<const char*>, const char*, int64_t>> cases{
      {{}, "free", 0},
      {{"claim"}, "held", 1},
      {{"claim", "lapse"}, "lapsed", 1},
      {{"claim", "release"}, "free", 1},
      {{"claim", "done"}, "done", 0},
      {{"claim", "done", "claim"}, "held", 1},
      {{"claim", "done", "change"}, "free", 0},
      {{"claim", "release", "claim"}, "held", 2},
      {{"claim", "release", "claim", "lapse"}, "parked", 2},
      {{"claim", "release", "claim", "release"}, "parked", 2},
      {{"claim", "release", "claim", "release", "claim"}, "held", 1},
      {{"claim", "release", "claim", "release", "change"}, "free", 0},
      {{"claim", "change", "done"}, "free", 0},
      {{"claim", "change", "done, having seen it"}, "done", 0}};
  for (const auto& [steps, state, attempts] : cases) {
    SCOPED_TRACE(testing::PrintToString(std::vector<std::string>(steps.begin(), steps.end())));
    Scene scene;
    scene.field("work").max_attempts = 2;
    scene.field("work").reopen_on = {"note"};
    for (const char* step : steps) play(scene, step);
    EXPECT_EQ(kTaskStates(state_of_task(scene.field("work"), scene.state.field("work"), scene.now)), state);
    EXPECT_EQ(scene.state.field("work").attempts, attempts);
  }
}

}  // namespace
}  // namespace kslate
