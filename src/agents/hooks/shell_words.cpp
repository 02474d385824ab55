#include "agents/hooks/shell_words.h"

#include <algorithm>
#include <utility>

namespace kslate::agents {
namespace {

constexpr std::string_view kWordEnds = " \t\r\n;&|()<>";

class Splitter {
 public:
  explicit Splitter(std::string_view script) : rest_(script) {}

  std::vector<SimpleCommand> commands() && {
    while (!rest_.empty()) step();
    end_command();
    return std::move(commands_);
  }

 private:
  bool skip(std::string_view opening) {
    if (!rest_.starts_with(opening)) return false;
    rest_.remove_prefix(opening.size());
    return true;
  }

  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void step() {
    if (skip(" ") || skip("\t") || skip("\r") || skip("\\\n")) return;
    const size_t digits = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    if (rest_.substr(digits).starts_with('>') || rest_.substr(digits).starts_with('<') || rest_.starts_with("&>")) {
      take(rest_.find_first_of("<>"));
      redirection();
    } else if (rest_.starts_with('#')) {
      take(rest_.find('\n'));
    } else if (skip("\n")) {
      end_command();
      skip_documents();
    } else if (skip("||") || skip(";") || skip("&")) {
      end_command();
    } else if (skip("|")) {
      current_.is_piped = true;
      end_command();
    } else if (rest_.starts_with('(') || rest_.starts_with(')')) {
      end_command();
      depth_ = std::max(0, depth_ + (take(1) == "(" ? 1 : -1));
    } else {
      current_.words.push_back(word());
    }
  }

  void redirection() {
    if (skip("<<<") || skip(">&") || skip("<&")) {
      word();
    } else if (skip("<<-") || skip("<<")) {
      document_ends_.push_back(word().text);
    } else if (skip(">>") || skip(">|") || skip(">")) {
      current_.outputs.push_back(word());
    } else {
      take(1);
      current_.inputs.push_back(word());
    }
  }

  void skip_documents() {
    for (const std::string& end : std::exchange(document_ends_, {})) {
      for (bool is_last = false; !is_last && !rest_.empty(); skip("\n")) {
        take(rest_.find_first_not_of('\t'));
        is_last = take(rest_.find('\n')) == end;
      }
    }
  }

  /// Passes over a variable or a substitution, if one comes next.
  bool skip_computed() {
    if (skip("`")) {
      take(rest_.find('`'));
      take(1);
    } else if (skip("$(")) {
      for (int open = 1; open > 0 && !rest_.empty(); take(1)) open += int{rest_[0] == '('} - int{rest_[0] == ')'};
    } else {
      return skip("$");
    }
    return true;
  }

  ShellWord word() {
    take(rest_.find_first_not_of(" \t"));
    ShellWord word{.is_computed = rest_.starts_with('~')};
    for (bool is_quoted = false; !rest_.empty() && (is_quoted || kWordEnds.find(rest_[0]) == std::string_view::npos);) {
      if (skip("\"")) {
        is_quoted = !is_quoted;
      } else if (!is_quoted && skip("'")) {
        word.text += take(rest_.find('\''));
        take(1);
      } else if (skip("\\")) {
        if (is_quoted && rest_.find_first_of("$`\"\\\n") != 0) word.text += '\\';
        if (!skip("\n")) word.text += take(1);
      } else if (skip_computed()) {
        word.is_computed = true;
      } else {
        word.is_pattern |= !is_quoted && (rest_[0] == '*' || rest_[0] == '?' || rest_[0] == '[');
        word.text += take(1);
      }
    }
    return word;
  }

  void end_command() {
    current_.depth = depth_;
    if (!current_.words.empty() || !current_.outputs.empty()) commands_.push_back(std::move(current_));
    current_ = {};
  }

  std::string_view rest_;
  SimpleCommand current_;
  int depth_ = 0;
  /// The words that end the here-documents that begin after this line.
  std::vector<std::string> document_ends_;
  std::vector<SimpleCommand> commands_;
};

}  // namespace

std::vector<SimpleCommand> split_script(std::string_view script) { return Splitter(script).commands(); }

}  // namespace kslate::agents
