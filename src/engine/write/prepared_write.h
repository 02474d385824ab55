#pragma once

#include "engine/write/batch.h"
#include "rules/decide.h"

namespace kslate {

/// A write with all done to it that needs no record, so that this stays off the writer's thread.
class PreparedWrite {
 public:
  /// Admits it, and salts and hashes its payload. Throws the refusals that leave no row.
  PreparedWrite(const Catalog& catalog, const Principal& who, Write write);
  /// For when the classes have changed. Throws as the constructor does.
  void admit_again(const Catalog& catalog, const Principal& who);

  const Admission& admission() const { return admission_; }
  const Command& command() const { return write_.command; }
  const RecordClass& definition() const { return *definition_; }
  /// Roughly what it takes in memory.
  size_t bytes() const;

  /// The write's situation as the chain's next row, with premises judged by the batch as it stands.
  Situation situation(Batch& batch, OpenChain& chain, const Principal& who) const;
  const Row& append(OpenChain& chain, Row row) const;

 private:
  /// Without its payload, which takes many times the room while it is parsed.
  Write write_;
  ClassPtr definition_;
  Admission admission_;
  std::string payload_;
  std::string payload_digest_;
};

}  // namespace kslate
