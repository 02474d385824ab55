#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "policy/node.h"

namespace kslate {
namespace {

constexpr size_t kMaxFileBytes = 8 << 20;
// Aliases can make a small file huge or circular.
constexpr size_t kMaxNodes = 500'000;
constexpr size_t kMaxTextBytes = 16 << 20;
constexpr size_t kMaxDepth = 64;

class Converter {
 public:
  explicit Converter(std::string file) : file_(std::move(file)) {}

  std::string locate(const YAML::Mark& mark) const { return fmt::format("{}:{}", file_, std::max(mark.line, 0) + 1); }

  Node convert(const YAML::Node& source, size_t depth) {
    Node node{.location = locate(source.Mark())};
    if (depth > kMaxDepth) node.fail("nesting is too deep");
    text_bytes_ += source.IsScalar() ? source.Scalar().size() : 0;
    if (++count_ > kMaxNodes || text_bytes_ > kMaxTextBytes)
      node.fail("the document is too large once its aliases are expanded");
    if (source.IsScalar()) {
      node.kind = Node::Kind::kScalar;
      node.scalar = source.Scalar();
      node.plain = source.Tag() == "?";
      if (!is_utf8(node.scalar)) node.fail("the text is not UTF-8; save the file as UTF-8");
    } else if (source.IsSequence()) {
      node.kind = Node::Kind::kList;
      for (const auto& item : source) node.children.push_back(convert(item, depth + 1));
    } else if (source.IsMap()) {
      node.kind = Node::Kind::kMap;
      convert_entries(source, node, depth);
    }
    return node;
  }

 private:
  void convert_entries(const YAML::Node& source, Node& map, size_t depth) {
    std::set<std::string> keys;
    std::vector<Node> merged;
    for (const auto& entry : source) {
      const Node key = convert(entry.first, depth + 1);
      if (!keys.insert(key.text()).second) key.fail(fmt::format("the key {} is repeated", in_quotes(key.text())));
      Node value = convert(entry.second, depth + 1);
      value.key = key.text();
      value.location = key.location;
      if (key.plain && value.key == "<<") {
        if (value.kind == Node::Kind::kList) {
          merged = std::move(value.children);
        } else {
          merged.push_back(std::move(value));
        }
      } else {
        map.children.push_back(std::move(value));
      }
    }
    for (Node& defaults : merged) {
      if (defaults.entries().empty()) continue;
      for (Node& entry : defaults.children) {
        if (keys.insert(entry.key).second) map.children.push_back(std::move(entry));
      }
    }
  }

  std::string file_;
  size_t count_ = 0;
  size_t text_bytes_ = 0;
};

/// At a comma outside brackets, yaml-cpp reads empty documents for ever. This turns that into an error.
class ProgressCheck final : public YAML::EventHandler {
 public:
  static void run(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (ProgressCheck check; parser.HandleNextDocument(check);) {
    }
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_start_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray comma or bracket");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, YAML::EmitterStyle::value) override {}
  void OnMapEnd() override {}

 private:
  int last_start_ = -1;
};

/// The invisible characters on a line that YAML trips over, in words; empty if it has none.
std::string_view hidden_cause(const std::string& text, int line_index) {
  std::istringstream lines(text);
  std::string line;
  for (int index = 0; index <= line_index && std::getline(lines, line); ++index) {
    if (index + 1 < line_index) continue;
    if (line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string::npos)
      return "; indent with spaces, not tabs";
    if (line.find("\u00a0") != std::string::npos) return "; replace the no-break space with a plain one";
  }
  return "";
}

}  // namespace

SourceFile read_source(const std::filesystem::path& path) { return {path.string(), read_file(path, kMaxFileBytes)}; }

std::vector<SourceFile> read_sources(const std::filesystem::path& path) {
  std::vector<std::filesystem::path> files;
  if (std::filesystem::is_directory(path)) {
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      const auto extension = entry.path().extension();
      const bool hidden = entry.path().filename().string().starts_with('.');
      if (!hidden && (extension == ".yaml" || extension == ".yml")) files.push_back(entry.path());
    }
    std::ranges::sort(files);
  } else {
    files.push_back(path);
  }
  std::vector<SourceFile> sources;
  sources.reserve(files.size());
  for (const auto& file : files) sources.push_back(read_source(file));
  return sources;
}

std::vector<Node> parse_yaml(const SourceFile& file) {
  Converter converter(file.name);
  std::vector<Node> documents;
  // YAML allows a bare CR as the line break, and yaml-cpp does not.
  std::string text = file.text;
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  try {
    ProgressCheck::run(text);
    for (const auto& document : YAML::LoadAll(text)) {
      if (!document.IsNull()) documents.push_back(converter.convert(document, 0));
    }
  } catch (const YAML::Exception& error) {
    throw ConfigError(fmt::format("{}: invalid YAML: {}{}", converter.locate(error.mark), printable(error.msg),
                                  hidden_cause(text, error.mark.line)));
  }
  return documents;
}

}  // namespace kslate
