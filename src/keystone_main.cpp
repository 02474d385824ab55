#include "keystone/commands/commands.h"
#include "keystone/running/supervisor.h"

int main(int argc, char** argv) {
  if (argc > 1 && argv[1] == kslate::keystone::kSuperviseFlag)
    return kslate::keystone::supervise({argv + 2, argv + argc});
  return kslate::keystone::run_keystone(argc, argv);
}
