#pragma once

namespace kslate::sqlite {

/// The name of a VFS that joins consecutive writes to the write-ahead log, where SQLite makes two for each page.
///
/// Any other use of the file writes them out first. Other connections see a commit only after its sync, so this is
/// safe with `synchronous = FULL`, and only with that.
const char* gathering_vfs();

}  // namespace kslate::sqlite
