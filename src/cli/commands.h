#pragma once

#include "cli/arguments.h"

// One function for each command. Each reports failure by throwing.
namespace kslate::cli {

// operate.cpp
void serve(const Arguments& arguments);
void worker(const Arguments& arguments);
void migrate(const Arguments& arguments);
void backup(const Arguments& arguments);
void restore(const Arguments& arguments);

// mcp.cpp
void serve_mcp(const Arguments& arguments);

// configure.cpp
void init(const Arguments& arguments);
void keygen(const Arguments& arguments);
void validate(const Arguments& arguments);
void version(const Arguments& arguments);

// read.cpp
void whoami(const Arguments& arguments);
void classes(const Arguments& arguments);
void get(const Arguments& arguments);
void archive(const Arguments& arguments);
void resume(const Arguments& arguments);
void history(const Arguments& arguments);
void blame(const Arguments& arguments);
void status(const Arguments& arguments);

// requests.cpp
void requests(const Arguments& arguments);

// fleet.cpp
void list(const Arguments& arguments);
void watch(const Arguments& arguments);
void impact(const Arguments& arguments);
void why(const Arguments& arguments);

// write.cpp
void redact(const Arguments& arguments);
void put(const Arguments& arguments);
void append(const Arguments& arguments);
void claim(const Arguments& arguments);
void release(const Arguments& arguments);
void checkpoint(const Arguments& arguments);
void request(const Arguments& arguments);
void decline(const Arguments& arguments);
void grant(const Arguments& arguments);
void spend(const Arguments& arguments);
void revoke(const Arguments& arguments);

// audit.cpp
void export_rows(const Arguments& arguments);
void verify(const Arguments& arguments);
void digest(const Arguments& arguments);

}  // namespace kslate::cli
