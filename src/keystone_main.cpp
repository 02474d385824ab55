#include "keystone/commands/commands.h"

int main(int argc, char** argv) { return kslate::keystone::run_keystone(argc, argv); }
