#include "store/sqlite/packed.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "base/crypto.h"
#include "json/printer.h"
#include "model/state.h"
#include "store/sqlite/packed_text.h"

namespace kslate::sqlite {
namespace {

Timestamp noon() { return *parse_time("2026-06-01T12:00:00Z"); }

std::string usual_header() {
  return canonical(encode_row({.record = "jobs/17",
                               .epoch = random_hex(12),
                               .class_revision = 1,
                               .seq = 2,
                               .prev = digest_of("before"),
                               .at = noon(),
                               .author = "apikey:lead",
                               .identity_strength = "shared-secret",
                               .op = "put",
                               .field = "result",
                               .outcome = "APPLIED",
                               .version = 1,
                               .record_version = 2,
                               .based_on = {{"plan", 1}},
                               .payload_digest = digest_of("payload")}));
}

RecordState full_state() {
  const FieldState task{.version = 7,
                        .seq = 3,
                        .digest = digest_of("row"),
                        .author = "apikey:\x02lead",
                        .at = noon(),
                        .holder = "apikey:lead",
                        .lease_expires_at = noon() - std::chrono::hours(1),
                        .attempts = -1,
                        .cancelled = true,
                        .error_seq = 0,
                        .changed_inputs = {"a", "", "b", "c", "d", "e", "f", "g", "h", "a"},
                        .skips = {{1, INT64_MAX}},
                        .may_become = parse_json(R"(["open", 1.5, null])")};
  return {.record = "jobs/1",
          .epoch = random_hex(12),
          .seq = 3,
          .head = task.digest,
          .fields = {{"work", task}, {"plan", {}}},
          .checkpoints = {{"lead", {2, digest_of("saved"), INT64_MIN}}}};
}

TEST(PackedText, AHeaderShrinksToUnderHalfAndOneOfFormat1StaysAsItIs) {
  const std::string header = usual_header();
  EXPECT_LT(pack_text(header).size() * 2, header.size());
  EXPECT_EQ(unpack_text(pack_text(header)), header);
  EXPECT_EQ(unpack_text(header), header);
}

TEST(PackedText, AnyBytesComeBackExactly) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must be repeatable.
  for (int round = 0; round < 5000; ++round) {
    std::string text = usual_header() + '"' + random_hex(random() % 200);
    for (size_t edits = random() % 8; edits > 0; --edits) text[random() % text.size()] = static_cast<char>(random());
    text = text.substr(random() % text.size(), random() % text.size());
    const std::string packed = pack_text(text);
    ASSERT_EQ(unpack_text(packed), text);
    if (packed.empty()) continue;
    ASSERT_NE(unpack_text(packed.substr(0, random() % packed.size())), text);
  }
}

TEST(Packed, AStateComesBackFromEitherFormat) {
  const RecordState state = full_state();
  EXPECT_EQ(unpack<RecordState>(pack(state)), state);
  EXPECT_EQ(unpack<RecordState>(encode_state(state)), state);
}

TEST(Printer, AStructGivesTheSameTextAsItsJson) {
  const RecordState state = full_state();
  EXPECT_EQ(encode_state(state), compact(to_json(state)));

  const Row row{.at = noon(),
                .author = "a \"quoted\"\n name that is longer than a word \\",
                .identity_detail = parse_json(R"({"z": 1, "a": {"y": 2, "b": 3}})"),
                .based_on = {{.field = "plan", .epoch = "e", .inferred = true, .record = "jobs/2"}},
                .moved = {{.record = "jobs/3"}},
                .expires_at = std::optional<Timestamp>(),
                .holder = "apikey:lead",
                .done = true,
                .cited_seqs = {1, 2}};
  EXPECT_EQ(Printer(Printer::Layout::kCanonical).print(row), canonical(encode_row(row)));
  std::vector<std::string_view> names;
  Row::members(row, [&](std::string_view name, const auto&) { names.push_back(name); });
  EXPECT_TRUE(std::ranges::is_sorted(names));
}

TEST(Packed, AValueThatIsCutShortOrGoesOnIsRefused) {
  const std::string packed = pack(full_state());
  for (size_t length = 0; length < packed.size(); ++length)
    EXPECT_THROW(unpack<RecordState>(packed.substr(0, length)), JsonError);
  EXPECT_THROW(unpack<RecordState>(packed + 'x'), JsonError);
}

TEST(Packed, TheOrderOfTheStoredMembersIsPartOfTheFormat) {
  const auto names_in = [](const auto& value) {
    std::string names;
    value.members(value, [&](std::string_view name, const auto&) { names.append(name).push_back(' '); });
    return names;
  };
  EXPECT_EQ(names_in(RecordState()) + names_in(CheckpointState()) + names_in(Skip()),
            "record epoch seq head head_at record_version digest created_at expires_at fields checkpoints "
            "redaction_seq damaged_seq skips seq digest record_version after next ");
  EXPECT_EQ(names_in(FieldState()),
            "version seq digest author at record_version owner instance lease_expires_at attempts done cancelled "
            "retry_at error_seq changed_inputs authority to grant_expires_at skips clock_lead may_become ");
  EXPECT_EQ(names_in(LabelledRead()) + names_in(Seen()) + names_in(OwnClaim()) + names_in(Forgotten()),
            "fields claims warned_at forgotten version epoch at record_version told written_on is_piece version at "
            "told at created_at found_none ");
  EXPECT_EQ(names_in(KeptAnswer()), "salt fingerprint created answer at ");
}

}  // namespace
}  // namespace kslate::sqlite
