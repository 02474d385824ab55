#include "agents/hooks/shell.h"

#include <glob.h>

#include <algorithm>
#include <span>

#include "agents/hooks/shell_words.h"
#include "base/text.h"

namespace kslate::agents {
namespace {

namespace fs = std::filesystem;

/// A pattern that matches more files than this is a search, and no reading of each.
constexpr size_t kMostMatches = 50;
constexpr int kMostShells = 4;

// Each list has a space before and after every name.
constexpr std::string_view kLeadingWords = " ! { if then elif else while until do time env command exec sudo nohup ";
constexpr std::string_view kShells = " sh bash dash zsh ";
constexpr std::string_view kWholeReaders = " cat nl bat less more tac ";
constexpr std::string_view kPartReaders = " head tail sed awk grep egrep fgrep rg jq yq cut sort diff ";
constexpr std::string_view kWriters = " tee rm truncate touch ";
/// These change no file. Codex reports the edits of `apply_patch` as a call of their own.
constexpr std::string_view kHarmless =
    " } fi done for cd ls pwd echo printf true false test [ wc stat file tree which sleep uniq apply_patch ";
constexpr std::string_view kHarmlessGit = " status diff log show blame grep ls-files rev-parse branch add push fetch ";

bool is_among(std::string_view names, const std::string& name) {
  return !name.empty() && names.find(' ' + name + ' ') != std::string_view::npos;
}

bool is_file(const fs::path& path) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable);
}

std::vector<std::string> paths_of(std::span<const ShellWord> words, const fs::path& folder) {
  std::vector<std::string> paths;
  for (const ShellWord& word : words) {
    const fs::path path = folder / word.text;
    if (word.is_computed || word.text.empty() || word.text.starts_with('-') || path.is_relative()) continue;
    glob_t matches{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): a hook has one thread.
    if (!word.is_pattern || glob(path.c_str(), 0, nullptr, &matches) != 0) paths.push_back(path);
    if (matches.gl_pathc <= kMostMatches)
      paths.insert(paths.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
    globfree(&matches);
  }
  std::erase_if(paths, [](const std::string& path) { return !is_utf8(path); });
  return paths;
}

void add_files(std::vector<std::string>& list, const std::vector<std::string>& paths) {
  std::ranges::copy_if(paths, std::back_inserter(list), [](const std::string& path) { return is_file(path); });
}

bool has_flag(std::span<const ShellWord> words, char letter) {
  return std::ranges::any_of(words, [&](const ShellWord& word) {
    const std::string& text = word.text;
    return text.starts_with('-') && !text.starts_with("--") && text.find(letter) != std::string::npos;
  });
}

/// `cp` and `mv`: the last path is the target, or a folder for the others.
void add_copies(const std::string& program, std::vector<std::string> paths, FileUse& use) {
  if (paths.size() < 2) return;
  const fs::path target = paths.back();
  paths.pop_back();
  std::error_code unreadable;
  for (const std::string& source : paths) {
    use.writes.push_back(fs::is_directory(target, unreadable) ? target / fs::path(source).filename() : target);
    if (program == "mv") use.writes.push_back(source);
  }
}

void add_script(std::string_view script, const fs::path& folder, int shells, FileUse& use);

void add_command(const SimpleCommand& command, fs::path& folder, int shells, FileUse& use) {
  std::ranges::copy(paths_of(command.outputs, folder), std::back_inserter(use.writes));
  std::span<const ShellWord> words = command.words;
  while (!words.empty() && (is_among(kLeadingWords, words[0].text) || words[0].text.find('=') != std::string::npos))
    words = words.subspan(1);
  if (words.empty()) return;
  const std::string program = fs::path(words[0].text).filename();
  words = words.subspan(1);
  std::vector<std::string> paths = paths_of(words, folder);
  const bool is_in_place = (program == "sed" || program == "perl") &&
                           (has_flag(words, 'i') || std::ranges::count(words, "--in-place", &ShellWord::text) > 0);
  if (program == "cd") {
    // Relative paths mean nothing after a `cd` to an unknown place.
    folder = paths.empty() ? fs::path() : fs::path(paths.front());
  } else if (is_among(kShells, program) && has_flag(words, 'c') && words.size() == 2 && shells < kMostShells) {
    add_script(words[1].text, folder, shells + 1, use);
  } else if (is_among(kWholeReaders, program) || (is_among(kPartReaders, program) && !is_in_place)) {
    std::ranges::copy(paths_of(command.inputs, folder), std::back_inserter(paths));
    const bool is_whole = is_among(kWholeReaders, program) && !command.is_piped && command.outputs.empty();
    add_files(is_whole ? use.whole_reads : use.partial_reads, paths);
  } else if (!is_among(kHarmless, program) &&
             (program != "git" || words.empty() || !is_among(kHarmlessGit, words[0].text))) {
    use.may_write_more = true;
    if (is_among(kWriters, program) || is_in_place) std::ranges::copy(paths, std::back_inserter(use.writes));
    if (program == "cp" || program == "mv") add_copies(program, paths, use);
  }
}

void add_script(std::string_view script, const fs::path& folder, int shells, FileUse& use) {
  // The folder in each open parenthesis.
  std::vector<fs::path> folders{folder};
  for (const SimpleCommand& command : split_script(script)) {
    folders.resize(command.depth + 1, fs::path(folders.back()));
    use.may_write_more |= std::ranges::any_of(command.outputs, &ShellWord::is_computed);
    add_command(command, folders.back(), shells, use);
  }
}

}  // namespace

FileUse use_by_command(std::string_view command, const fs::path& folder) {
  FileUse use{.is_command = true};
  add_script(command, folder, 0, use);
  return use;
}

}  // namespace kslate::agents
