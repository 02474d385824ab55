#include "keystone/running/job.h"

#include <fcntl.h>

#include "base/environment.h"
#include "base/text.h"
#include "keystone/running/supervisor.h"
#include "model/names.h"

namespace kslate::keystone {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMarkBytes = 4096;
/// Past this, a log is cut to its end.
constexpr size_t kLogBytes = 8 << 20;

std::string processes_of(const std::string& record) { return "the processes of " + record; }
fs::path log_of(const Workspace& workspace, const std::string& record) {
  return workspace.mark_of("the output of " + record);
}

Output end_of(const std::string& text, size_t kept_bytes) {
  const bool is_truncated = text.size() > kept_bytes;
  return {.output = as_utf8(text.substr(is_truncated ? text.size() - kept_bytes : 0)), .is_truncated = is_truncated};
}

/// Masks output before any of it is shown or reaches the disk.
class Log {
 public:
  Log(fs::path file, const Job& job) : file_(std::move(file)), job_(job), secrets_(job.command) { restart(); }

  void take(std::string_view bytes) {
    held_ = secrets_.masked(held_.append(bytes));
    pass_on(held_.size() - secrets_.unfinished_in(held_));
  }

  Output finish() {
    pass_on(held_.size());
    return end_of(text_, job_.kept_bytes);
  }

 private:
  void restart() {
    open_.emplace(file_, O_WRONLY | O_CREAT | O_TRUNC);
    open_->write(text_);
  }

  void pass_on(size_t count) {
    const std::string part = held_.substr(0, count);
    held_.erase(0, count);
    if (open_) open_->write(part);
    if (job_.echo) job_.echo(part);
    if (text_.append(part).size() <= kLogBytes) return;
    text_.erase(0, text_.size() - (2 * kOutputBytes));
    restart();
  }

  fs::path file_;
  const Job& job_;
  Secrets secrets_;
  std::optional<File> open_;
  std::string text_;
  /// What may be the start of a secret.
  std::string held_;
};

}  // namespace

Output run_job(const Workspace& workspace, const Job& job) {
  stop_job(workspace, job.record);
  const fs::path mark = workspace.mark_of(processes_of(job.record));
  Log log(log_of(workspace, job.record), job);
  Git::Environment variables = job.environment;
  variables["KEYSTONE_DIR"] = workspace.folder();
  const Finished finished =
      run_program({.words = supervised({workspace.folder(), job.record, mark, job.limit_seconds}, job.command),
                   .folder = job.folder,
                   .environment = std::move(variables),
                   .input = job.input,
                   .joins_streams = true,
                   .kept_bytes = 0,
                   .echo = [&](std::string_view bytes) { log.take(bytes); }});
  Output output = log.finish();
  output.exit_status = finished.status;
  const std::string said = read_file(mark, kMarkBytes);
  output.failure = said.substr(said.find('\n') + 1);
  return output;
}

Output output_so_far(const Workspace& workspace, const std::string& record) try {
  return end_of(read_file(log_of(workspace, record), 2 * kLogBytes), kOutputBytes);
} catch (const std::system_error&) {
  return {};
}

void forget_output(const Workspace& workspace, const std::string& record) { fs::remove(log_of(workspace, record)); }

void stop_job(const Workspace& workspace, const std::string& record) {
  const fs::path mark = workspace.mark_of(processes_of(record));
  if (workspace.is_occupied(processes_of(record))) {
    const std::string said = read_file(mark, kMarkBytes);
    stop_supervisor(parse_integer(said.substr(0, said.find('\n'))).value_or(0), record);
  }
  workspace.occupy(processes_of(record));
}

bool was_stopped(const Output& output) { return output.failure == kStopped; }

std::string enclosing_record(const Workspace& workspace) {
  // A host may keep the variables from its tools, and a sandbox may hide the processes above it.
  for (const Supervision& supervision : supervisions_of_self()) {
    std::error_code absent;
    if (fs::equivalent(supervision.workspace, workspace.folder(), absent)) return supervision.record;
  }
  if (const std::string run = environment("KEYSTONE_RUN"); !run.empty()) return record_name("executions", run);
  const std::string review = environment("KEYSTONE_REVIEW");
  return review.empty() ? "" : record_name("reviews", review);
}

}  // namespace kslate::keystone
