#pragma once

#include "cli/calls.h"
#include "client/head_check.h"

// What the commands that take heads and keys share.
namespace kslate::cli {

inline const Argument kPublicKey = file_argument("--public-key", "Require a signature by one of the keys in this file");

/// None if `--public-key` is not given.
std::vector<PublicKey> public_keys_of(const Input& input);
/// Reads what `kslate head` printed, with or without `--json`.
Note read_head_file(const std::string& argument);
/// `kslate verify --proof`.
void verify_proof(const Input& input);

}  // namespace kslate::cli
