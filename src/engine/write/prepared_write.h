#pragma once

#include "engine/write/batch.h"
#include "rules/decide.h"

namespace kslate {

/// A write that has been through every step that needs no record, so that this work stays off the writer's thread.
class PreparedWrite {
 public:
  /// Admits the write, and salts and hashes its payload. Throws the refusals that leave no row.
  PreparedWrite(const Catalog& catalog, const Principal& who, Write write);
  /// Admits the write again after the classes have changed. Throws as the constructor does.
  void admit_again(const Catalog& catalog, const Principal& who);

  const Admission& admission() const { return admission_; }
  const Command& command() const { return write_.command; }
  const RecordClass& definition() const { return *definition_; }
  /// Roughly how many bytes the write takes in memory.
  size_t bytes() const;

  /// The write's situation as the chain's next row, with premises judged by the batch as it stands.
  Situation situation(Batch& batch, OpenChain& chain, const Principal& who) const;
  /// With `drops_value`, the row keeps only a remnant of the payload, whatever its outcome.
  const Row& append(OpenChain& chain, Row row, bool drops_value = false) const;

 private:
  /// The write without its parsed payload, which takes many times the memory of `payload_`.
  Write write_;
  ClassPtr definition_;
  Admission admission_;
  /// What its row keeps if admission refused it the whole payload; otherwise empty.
  std::string remnant_;
  std::string payload_;
  std::string payload_digest_;
};

}  // namespace kslate
