#include "server/reloader.h"

#include <algorithm>

#include "engine/catalog/classes.h"
#include "log/log.h"
#include "model/refusal.h"

namespace kslate::server {

Reloader::Reloader(std::string what, Read read_files, Load load_files)
    : what_(std::move(what)),
      read_(std::move(read_files)),
      load_(std::move(load_files)),
      last_read_(read()),
      last_tried_(last_read_) {
  load(last_read_);
}

Reloader::Read Reloader::yaml(std::string path) {
  return [path = std::move(path)] { return read_sources(path); };
}

Reloader::Read Reloader::files(std::vector<std::string> paths) {
  return [paths = std::move(paths)] {
    std::vector<SourceFile> contents(paths.size());
    std::ranges::transform(paths, contents.begin(), read_source);
    return contents;
  };
}

Reloader::Contents Reloader::read() const {
  try {
    return {read_()};
  } catch (const std::exception& error) {
    return {.error = error.what()};
  }
}

void Reloader::load(const Contents& contents) {
  if (!contents.error.empty()) throw ConfigError(contents.error);
  const uint64_t count = load_(contents.files);
  log(Level::kInfo, what_ + "_loaded", {{"count", count}});
}

Reloader::Result Reloader::poll(bool forced) {
  const Contents before = std::exchange(last_read_, read());
  if (!forced && (last_read_ != before || last_read_ == last_tried_)) return Result::kUnchanged;
  last_tried_ = last_read_;
  try {
    load(last_read_);
    last_fault_.clear();
    return Result::kLoaded;
  } catch (const std::exception& error) {
    // If the store failed or another source had the class's name, the same files are tried again.
    const bool is_transient =
        dynamic_cast<const Refusal*>(&error) != nullptr || dynamic_cast<const NameTaken*>(&error) != nullptr;
    if (is_transient) last_tried_ = {};
    if (std::exchange(last_fault_, error.what()) == error.what() && is_transient && !forced) return Result::kUnchanged;
    log(Level::kError, what_ + "_rejected", {{"error", error.what()}});
    return Result::kRejected;
  }
}

}  // namespace kslate::server
