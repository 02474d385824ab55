#pragma once

#include "api/command.h"
#include "engine/pending.h"

// A write's first steps, before it joins the writer's queue.
namespace kslate {

struct Services;

/// Gives the write what the request's path names, admits it, and queues it.
void start_single_write(Services& services, const PendingPtr& pending, Write write);
void start_transaction(Services& services, const PendingPtr& pending);

template <class Typed>
void start_write(Services& services, const PendingPtr& pending) {
  Request& request = pending->request;
  Write write = request.fault ? Typed() : std::move(request.as<Typed>());
  write.fault = request.fault;
  start_single_write(services, pending, std::move(write));
}

}  // namespace kslate
