#pragma once

#include <filesystem>

#include "tree/keys.h"

// The folder with the keys that sign a gateway's heads. It stands beside the keys file, and outside the store.
namespace kslate::agents {

inline constexpr const char* kSigningFolder = "kslate-signing";
inline constexpr const char* kPrivateKeyFile = "private.key";
/// It has every key that has ever signed, so that old heads can still be checked.
inline constexpr const char* kPublicKeyFile = "public.key";

/// Adds a new key to the folder, which is made if need be.
PublicKey add_signing_key(const std::filesystem::path& folder);
/// Adds a key unless the folder has one.
void provide_signing_key(const std::filesystem::path& folder);
/// Deletes all private keys but the newest, which it returns.
PublicKey retire_signing_keys(const std::filesystem::path& folder);

}  // namespace kslate::agents
