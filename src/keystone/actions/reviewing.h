// What assurance does.
#pragma once

#include "keystone/change/change.h"
#include "keystone/running/job.h"

namespace kslate::keystone {

inline constexpr size_t kMostChecks = 64;

/// Runs the required checks and `checks` on what the run's branch, as the remote has it, would make of the target. A
/// review that has finished is not run again.
Review review_work(const Workspace& workspace, const std::string& id, const std::string& run, const Texts& checks,
                   const Echo& echo);

/// What a repeat checks.
struct Merging {
  std::string commit;
  std::string base;
  std::string tree;
  /// The merge, if it has been made.
  std::string merge_commit;
};

/// Runs the checks that the commit must pass, unless they have passed on that tree. Returns those that failed.
Texts check_again(const Workspace& workspace, const std::string& directive, const Merging& merging, const Echo& echo);

/// `stem`, a hyphen and the first number from `number` on that no record of the class has.
std::string unused_id(Session& session, std::string_view class_name, const std::string& stem, size_t number);

}  // namespace kslate::keystone
