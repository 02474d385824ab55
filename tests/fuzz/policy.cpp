#include "policy/policy.h"

#include "identity/api_keys.h"
#include "target.h"

namespace kslate::fuzz {

/// A policy is refused with a ConfigError, or each class comes back the same from the form in which stores keep it.
/// Its schemas must be able to judge any value. The input is tried as a keys file too.
void try_input(std::string_view input) {
  accepts<ConfigError>([&] { ApiKeys().load({{"keys.yaml", std::string(input)}}); });
  std::vector<PolicyClass> classes;
  try {
    classes = load_policy({{"policy.yaml", std::string(input)}});
  } catch (const ConfigError&) {
    return;
  }
  for (const PolicyClass& loaded : classes) {
    const std::string kept = compact(spec_of(loaded.definition));
    const RecordClass again = load_spec(loaded.definition.name, node_from_json(parse_json(kept), "store"));
    require(compact(spec_of(again)) == kept, kept);
    static const Json values =
        parse_json(R"([null, true, 0, -1.5, 1e300, "", "a", [], [1, "a", 1], {}, {"a": {"a": ""}}])");
    for (const Field& field : again.fields) {
      for (const Json& value : field.schema ? values.as_array() : Json::Array()) field.schema->violation(value);
    }
  }
}

}  // namespace kslate::fuzz
