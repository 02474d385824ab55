#include <bit>

#include "model/row.h"
#include "support.h"
#include "tree/encoding.h"
#include "tree/head.h"
#include "tree/trace.h"

namespace kslate {
namespace {

using namespace std::chrono_literals;

constexpr int64_t kLeaves = 40;

Hash leaf(int64_t index) { return merkle::leaf_hash(std::to_string(index)); }

/// The definition in RFC 6962, section 2.1.
Hash by_definition(int64_t first, int64_t end) {
  if (end - first == 1) return leaf(first);
  const auto middle = first + static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(end - first - 1)));
  return sha256({"\1", bytes_of(by_definition(first, middle)), bytes_of(by_definition(middle, end))});
}

Hash subtree(int level, int64_t index) { return by_definition(index << level, (index + 1) << level); }

merkle::Root root(int64_t size) { return merkle::root_of(subtree, size); }

/// The path with each hash changed in turn, with one too many, and with one too few.
std::vector<merkle::Path> spoilt(const merkle::Path& path) {
  std::vector<merkle::Path> paths(path.size() + 1, path);
  for (size_t index = 0; index < path.size(); ++index) paths[index][index][0] ^= 1;
  paths.back().push_back(leaf(0));
  if (!path.empty()) paths.emplace_back(path.begin() + 1, path.end());
  return paths;
}

std::string fault_of(const std::function<void()>& read) {
  try {
    read();
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

TEST(Merkle, AnInclusionPathProvesItsLeafAtItsPlaceAndNothingElse) {
  for (int64_t size = 1; size <= kLeaves; ++size) {
    const merkle::Root whole = root(size);
    ASSERT_EQ(whole.hash, by_definition(0, size));
    for (int64_t index = 0; index < size; ++index) {
      const merkle::Path path = merkle::inclusion_path(subtree, index, size);
      EXPECT_TRUE(merkle::includes(whole, index, leaf(index), path));
      EXPECT_FALSE(merkle::includes(whole, index, leaf(index + 1), path));
      EXPECT_FALSE(merkle::includes(whole, index + 1, leaf(index), path));
      for (const merkle::Path& wrong : spoilt(path)) EXPECT_FALSE(merkle::includes(whole, index, leaf(index), wrong));
    }
  }
}

TEST(Merkle, AConsistencyPathJoinsItsTwoTreesAndNoOthers) {
  for (int64_t size = 0; size <= kLeaves; ++size) {
    const merkle::Root later = root(size);
    for (int64_t earlier_size = 0; earlier_size <= size; ++earlier_size) {
      const merkle::Root earlier = root(earlier_size);
      const merkle::Path path = merkle::consistency_path(subtree, earlier_size, size);
      EXPECT_TRUE(merkle::extends(later, earlier, path));
      EXPECT_FALSE(merkle::extends(later, {earlier_size, leaf(-1)}, path));
      EXPECT_EQ(merkle::extends({size, leaf(-1)}, earlier, path), earlier_size == 0);
      for (const merkle::Path& wrong : spoilt(path)) EXPECT_FALSE(merkle::extends(later, earlier, wrong));
    }
    EXPECT_FALSE(merkle::extends(later, root(size + 1), {}));
  }
}

TEST(Merkle, TakesTheLargestSizesThatAStrangerCanName) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  EXPECT_FALSE(merkle::includes({kMost, leaf(0)}, kMost - 1, leaf(0), merkle::Path(62)));
  EXPECT_FALSE(merkle::includes({kMost, leaf(0)}, -1, leaf(0), {}));
  EXPECT_FALSE(merkle::extends({kMost, leaf(0)}, {kMost - 1, leaf(0)}, merkle::Path(63)));
}

TEST(Notes, AHeadComesBackFromItsTextHoweverThatWasSaved) {
  const Head head{"abc", Head::Restore{Timestamp(1'800'000'000s), 7}, root(9), leaf(1)};
  const SigningKey key = SigningKey::generate();
  const std::string text = signed_note(head.text(), {key});
  std::string with_returns;
  for (const char letter : text) with_returns += letter == '\n' ? " \r\n" : std::string(1, letter);
  for (const std::string& saved : {text, "\xEF\xBB\xBF" + text, with_returns, text.substr(0, text.size() - 1)}) {
    const Note note = Note::read(saved, "head");
    EXPECT_EQ(note.head, head);
    EXPECT_EQ(note.text(), text);
    EXPECT_EQ(note.signer_among({key.public_key()}, "it").line(), key.public_key().line());
  }
  for (const std::string& other : {std::string(), text + text, "x" + text, head.text() + "more\n"})
    EXPECT_EQ(fault_of([&] { Note::read(other, "it"); }), "it is not one head, as `kslate head` prints it");
}

TEST(Notes, AMangledFileIsRefusedWithItsCause) {
  const std::string text = Head{.store = "abc", .root = root(9)}.text();
  EXPECT_EQ(fault_of([&] { Note::read(text + "\n- kslate AAAA\n", "it"); }),
            "it has a signature that does not start with the dash —; copy it as UTF-8");
  EXPECT_EQ(fault_of([&] { Note::read(std::string("k\0s\0", 4), "it"); }), "it is not UTF-8; save it as UTF-8");
}

TEST(Notes, ASignatureHoldsOnlyForItsKeyAndItsText) {
  const std::vector<SigningKey> keys{SigningKey::generate(), SigningKey::generate()};
  const Head head{.store = "abc", .root = root(9)};
  Note note = Note::read(signed_note(head.text(), keys), "head");
  for (const SigningKey& key : keys) EXPECT_NO_THROW(note.signer_among({key.public_key()}, "it"));
  EXPECT_THROW(note.signer_among({SigningKey::generate().public_key()}, "it"), Refusal);
  EXPECT_THROW(Note::read(head.text(), "head").signer_among({keys[0].public_key()}, "it"), Refusal);
  note.body = Head{.store = "abc", .root = root(8)}.text();
  EXPECT_THROW(note.signer_among({keys[0].public_key()}, "it"), Refusal);
}

TEST(Keys, AFileThatIsDamagedOrOfTheWrongKindIsNamedAndNeverQuoted) {
  const SigningKey key = SigningKey::generate();
  EXPECT_EQ(SigningKey::read("# ours\r\n\r\n" + key.line(), "f").front().line(), key.line());
  EXPECT_EQ(fault_of([&] { PublicKey::read(key.line(), "f"); }),
            "f holds a private key; keep it secret, and give the public one");
  EXPECT_EQ(fault_of([&] { SigningKey::read(key.public_key().line(), "f"); }),
            "f:1: this is not a signing key, or it is damaged");
  std::string damaged = key.line();
  damaged.back() = damaged.back() == 'A' ? 'B' : 'A';
  EXPECT_EQ(fault_of([&] { SigningKey::read("\n" + damaged, "f"); }),
            "f:2: this is not a signing key, or it is damaged");
  EXPECT_EQ(fault_of([&] { PublicKey::read("# none\n", "f"); }), "f has no public key");
}

TEST(Traces, NoTextThatACallerChoosesCanChangeOne) {
  const std::string bait =
      R"(","class_revision":1,"epoch":"e","expires_at":null,"op":"put","record":"x/y","version":1)";
  const Json nested = parse_json(R"({"class_revision": 1, "clock_lead": 5, "epoch": "e", "expires_at": null, "op": "x",
                                     "record": "x/y", "version": 1})");
  Row row{.record = "things/" + bait, .epoch = "abc", .author = bait, .identity_detail = nested, .op = "put"};
  row.based_on = {{bait, 1, "", "e", false, "x/y"}};
  row.moved = {{.field = bait, .record = "x/y"}};
  row.may_become = Json::Array{nested};
  row.instance = row.field = row.role = row.to = bait;
  const auto trace = [&] { return Leaf{.header = canonical(encode_row(row))}.trace(); };
  EXPECT_EQ(trace(), "things abc - - -");

  row.version = 3;
  row.clock_lead = -1'000'000;
  row.expires_at = Timestamp(1'800'000'000s);
  EXPECT_EQ(trace(), "things abc write 2027-01-15T08:00:00.000000Z -1000000");
  EXPECT_EQ(Trace::read(trace()).expires_at, Timestamp(1'799'999'999s));
  row.expires_at.emplace(std::nullopt);
  EXPECT_TRUE(Trace::read(trace()).sets_expiry);
  EXPECT_EQ(Trace::read(trace()).expires_at, std::nullopt);
}

}  // namespace
}  // namespace kslate
