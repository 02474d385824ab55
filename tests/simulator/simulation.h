#pragma once

#include <cstdint>
#include <filesystem>

namespace kslate::simulator {

inline constexpr int kFaultsPerSeed = 100;

/// Runs one seed in the empty folder, and adds to the findings. A process can do so only once.
void simulate(uint64_t seed, const std::filesystem::path& folder);

}  // namespace kslate::simulator
