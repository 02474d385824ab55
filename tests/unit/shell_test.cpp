#include "agents/hooks/shell.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/crypto.h"
#include "base/file.h"

namespace kslate::agents {
namespace {

namespace fs = std::filesystem;

class ShellCommands : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(folder_ / "src");
    for (const char* name : {"a.c", "b.c", "my notes", "src/x.c"}) File(folder_ / name, O_WRONLY | O_CREAT).write("x");
  }
  void TearDown() override { fs::remove_all(folder_); }

  /// `r:` is a whole read, `p:` a partial one and `w:` a write. `more` says that other files may change.
  std::string use_of(std::string_view command) const {
    const FileUse use = use_by_command(command, folder_);
    std::vector<std::string> parts;
    for (const auto& [mark, paths] :
         {std::pair("r:", use.whole_reads), {"p:", use.partial_reads}, {"w:", use.writes}}) {
      for (const fs::path path : paths) {
        if (path != "/dev/null") parts.push_back(mark + path.lexically_normal().lexically_relative(folder_).string());
      }
    }
    if (use.may_write_more) parts.emplace_back("more");
    return fmt::to_string(fmt::join(parts, " "));
  }

  fs::path folder_ = fs::temp_directory_path() / ("kslate-shell-" + random_hex(8));
};

TEST_F(ShellCommands, NameTheFilesThatTheyReadAndWrite) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"cat a.c", "r:a.c"},
      {"cat 'my notes' \"a.c\" missing", "r:my notes r:a.c"},
      {"cat my\\ notes", "r:my notes"},
      {"cat *.c", "r:a.c r:b.c"},
      {"cat a.c | head -3", "p:a.c"},
      {"sed -n '1,200p' a.c", "p:a.c"},
      {"bash -lc 'cd src && cat x.c'", "r:src/x.c"},
      {"(cd src; cat x.c); cat a.c", "r:src/x.c r:a.c"},
      {"cd \"$SOMEWHERE\"; cat a.c", ""},
      {"echo 'cat a.c > b.c' # cat b.c", ""},
      {"echo hello >> a.c 2>&1", "w:a.c"},
      {"cat > new.c <<'END'\nrm a.c\nEND\ncat b.c", "r:b.c w:new.c"},
      {"LANG=C tee a.c", "w:a.c more"},
      {"cp a.c src", "w:src/a.c more"},
      {"mv a.c c.c", "w:c.c w:a.c more"},
      {"echo x > \"$FILE\"", "more"},
      {"git status; ls", ""},
      {"make", "more"},
  };
  for (const auto& [command, expected] : cases) EXPECT_EQ(use_of(command), expected) << command;
}

TEST_F(ShellCommands, ThatAreCutOffAnywhereAreStillRead) {
  const std::string_view whole = "cat a.c; x=$(cat \"b\\\"$(ls `pwd`)\") <<-E 2>&1 >| 'o' || { (cat ${y}); }\n\tE\n\\";
  for (size_t size = whole.find(';'); size <= whole.size(); ++size)
    EXPECT_TRUE(use_of(whole.substr(0, size)).starts_with("r:a.c")) << size;
}

}  // namespace
}  // namespace kslate::agents
