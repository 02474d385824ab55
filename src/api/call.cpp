#include "api/call.h"

#include "base/text.h"
#include "model/refusal.h"

namespace kslate {

void Call::take_path_from_members() {
  if (op->names_record()) {
    const std::string_view name = members.text("record");
    if (id_of(name).empty()) throw malformed("name the record as CLASS/ID, not " + in_quotes(name));
    class_name = class_of(name);
    id = id_of(name);
    members.erase("record");
  }
  if (op->names_field()) {
    field = members.text("field");
    members.erase("field");
  }
  if (const Json* seq = op->names_value_request() ? members.find("request") : nullptr) {
    value_request = compact(*seq);
    members.erase("request");
  }
}

Call call_on(Op operation, std::string_view record, std::string_view field) {
  return {.op = operation,
          .class_name = std::string(class_of(record)),
          .id = std::string(id_of(record)),
          .field = std::string(field)};
}

}  // namespace kslate
