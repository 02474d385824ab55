#pragma once

#include "engine/engine.h"

// The calls that can wait for a change. They hold no thread while they do. Each starts on the engine's pool.
namespace kslate {

/// Reads a record once it is past the call's `after`, or a request once it is answered, or when `wait_seconds` are
/// over.
void await_record(Engine& engine, PrincipalPtr who, Call call, Engine::Done done);

void claim_next(Engine& engine, PrincipalPtr who, Call call, Engine::Done done);

/// The class's rows as server-sent events. Throws if the caller cannot watch it.
Stream watch(Engine& engine, PrincipalPtr who, Call call);

}  // namespace kslate
