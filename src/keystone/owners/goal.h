#pragma once

#include "keystone/record.h"

namespace kslate::keystone {

struct Goal {
  static Goal of(Record record) {
    return {record.id(), record.text("purpose"), record.text("state"), std::move(record)};
  }

  bool is_open() const { return state == "open"; }

  std::string id;
  std::string purpose;
  /// `open`, `done` or `dropped`.
  std::string state;
  Record record;
};

}  // namespace kslate::keystone
