#include "server/local_files.h"

#include <fcntl.h>

namespace kslate::server {

Announcement::Announcement(const std::filesystem::path& store, const std::string& url)
    : file_(store / kUrlFile, O_WRONLY | O_CREAT | O_TRUNC) {
  file_.write(url + '\n');
  file_.lock();
}

AgentWatch::AgentWatch(const std::filesystem::path& store) : file_(store / kAgentsFile, O_RDONLY | O_CREAT) {}

}  // namespace kslate::server
