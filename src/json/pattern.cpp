#include "json/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <re2/re2.h>

#include <array>

namespace kslate::schema {
namespace {

/// Takes time in proportion to the text, but has no look-arounds.
class LinearPattern final : public Pattern {
 public:
  explicit LinearPattern(const std::string& source) : expression_(source, RE2::Quiet) {}

  const RE2& expression() const { return expression_; }
  size_t size() const override { return expression_.ProgramSize(); }

  bool matches(Run& run, const std::string& text) const override {
    run.spend_on_text(text.size() * 4);
    return RE2::PartialMatch(text, expression_);
  }

 private:
  RE2 expression_;
};

template <class T, void (*Free)(T*)>
using Owned = std::unique_ptr<T, decltype([](T* owned) { Free(owned); })>;

/// PCRE2's own limit starts afresh at each position of the text, so a callout at each item counts the work instead.
class BacktrackingPattern final : public Pattern {
 public:
  explicit BacktrackingPattern(const std::string& source) {
    // These make `\uXXXX`, `[^]` and `$` mean what they do in JavaScript.
    constexpr uint32_t kOptions = PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_ALLOW_EMPTY_CLASS | PCRE2_DOLLAR_ENDONLY |
                                  PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    int error = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(bytes_of(source), source.size(), kOptions, &error, &offset, nullptr));
    if (!code_) {
      std::array<PCRE2_UCHAR, 256> message{};
      const int length = pcre2_get_error_message(error, message.data(), message.size());
      throw JsonError("a pattern is not valid: " + std::string(message.begin(), message.begin() + std::max(length, 0)));
    }
    uint32_t back_references = 0;
    pcre2_pattern_info(code_.get(), PCRE2_INFO_BACKREFMAX, &back_references);
    if (back_references > 0) throw JsonError("a pattern has a back-reference, which is not supported");
    pcre2_pattern_info(code_.get(), PCRE2_INFO_SIZE, &size_);

    // One item such as `a{1000}` can read that much text and then fail, which no callout sees.
    static const RE2 counted(R"(\{(\d{1,5}))");
    re2::StringPiece rest(source);
    for (size_t count = 0; RE2::FindAndConsume(&rest, counted, &count);)
      steps_per_item_ = std::max(steps_per_item_, 1 + count / kBytesPerStep);
  }

  size_t size() const override { return size_; }

  bool matches(Run& run, const std::string& text) const override {
    constexpr uint32_t kHeapKibibytes = 32 << 10;
    constexpr size_t kStepsToStart = 8;
    run.spend(kStepsToStart + text.size() / kBytesPerStep);
    Meter meter{run.steps_left(), steps_per_item_};
    const Owned<pcre2_match_context, pcre2_match_context_free> context(pcre2_match_context_create(nullptr));
    const Owned<pcre2_match_data, pcre2_match_data_free> found(pcre2_match_data_create(1, nullptr));
    pcre2_set_heap_limit(context.get(), kHeapKibibytes);
    pcre2_set_callout(context.get(), Meter::count, &meter);
    const int result = pcre2_match(code_.get(), bytes_of(text), text.size(), 0, 0, found.get(), context.get());
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) throw TooCostly();
    run.spend(meter.spent);
    return result >= 0;
  }

 private:
  static constexpr size_t kBytesPerStep = 32;

  struct Meter {
    size_t most = 0;
    size_t steps_per_item = 0;
    size_t spent = 0;
    size_t position = 0;

    static int count(pcre2_callout_block* place, void* data) {
      Meter& meter = *static_cast<Meter*>(data);
      const size_t before = std::exchange(meter.position, place->current_position);
      meter.spent += meter.steps_per_item + (std::max(before, meter.position) - before) / kBytesPerStep;
      return meter.spent > meter.most ? PCRE2_ERROR_CALLOUT : 0;
    }
  };

  static PCRE2_SPTR bytes_of(const std::string& text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

  Owned<pcre2_code, pcre2_code_free> code_;
  size_t size_ = 0;
  size_t steps_per_item_ = 1;
};

}  // namespace

std::shared_ptr<const Pattern> Pattern::compile(const std::string& source) {
  auto linear = std::make_shared<const LinearPattern>(source);
  if (linear->expression().ok()) return linear;
  if (linear->expression().error_code() == RE2::ErrorPatternTooLarge)
    throw JsonError("its patterns are too large; use smaller counts of repetition");
  return std::make_shared<const BacktrackingPattern>(source);
}

}  // namespace kslate::schema
