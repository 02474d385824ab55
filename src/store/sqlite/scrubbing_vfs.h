#pragma once

namespace kslate::sqlite {

/// The name of a VFS that zeroes the unused middle of each table or index page as it writes the page to the main file.
///
/// `secure_delete` overwrites a deleted value where it stands. But when SQLite rebalances pages it moves rows and
/// leaves their old bytes in that gap, where a later redaction would not reach them.
const char* scrubbing_vfs();

}  // namespace kslate::sqlite
