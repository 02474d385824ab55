#include "keystone/process.h"

#include <re2/re2.h>

namespace kslate::keystone {

Finished run_program(Process process) {
  static const RE2 deciding("KEYSTONE_TOKEN_(GOAL|PLANNER|DISPATCH|RUN|BUDGET|ASSURANCE|IDENTITY|LEDGER)");
  process.withholds = [](const std::string& name) { return RE2::FullMatch(name, deciding); };
  return run_process(process);
}

}  // namespace kslate::keystone
