// What Linux says of another process. Each answer is empty if that process is gone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kslate {

struct ProcessStatus {
  std::string name;
  /// It has not ended.
  bool is_running = false;
  int64_t parent = 0;
  /// Tells it from an earlier process with the same id.
  std::string start_time;
};

ProcessStatus status_of_process(int64_t process);
std::vector<std::string> words_of_process(int64_t process);

}  // namespace kslate
