add_custom_target(kslate_fuzzers)

add_library(fuzz_support OBJECT target.cpp)
target_link_libraries(fuzz_support PUBLIC kslate_base)
add_library(fuzz_gateway OBJECT gateway.cpp)
target_link_libraries(fuzz_gateway PUBLIC kslate_engine kslate_store_sqlite)
target_compile_definitions(fuzz_gateway PRIVATE KSLATE_FUZZ_POLICY="${CMAKE_CURRENT_SOURCE_DIR}/policy.yaml")
add_dependencies(kslate_fuzzers fuzz_support fuzz_gateway)

# Without KSLATE_FUZZ a target is only an object, which `make lint` compiles and checks.
function(kslate_fuzzer name)
  if(KSLATE_FUZZ)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support ${ARGN})
  add_dependencies(kslate_fuzzers fuzz_${name})
endfunction()

kslate_fuzzer(json kslate_json)
kslate_fuzzer(policy kslate_identity)
kslate_fuzzer(request fuzz_gateway kslate_rest)
kslate_fuzzer(mcp fuzz_gateway kslate_gateway_mcp)
kslate_fuzzer(audit kslate_client kslate_identity)

# The layers of these parsers need the whole server, which would double the time of the fuzzers' build.
kslate_fuzzer(agents kslate_client kslate_policy absl_static csv re2_static)
target_include_directories(fuzz_agents PRIVATE "${PROJECT_SOURCE_DIR}/src")
if(KSLATE_FUZZ)
  set(parsers agents/hooks/hosts agents/hooks/shell agents/hooks/shell_words agents/project/json_text
    agents/setup/codex_config agents/setup/wiring agents/tasks/foreign_tasks agents/tasks/toolset
    keystone/owners keystone/owners/spending keystone/record keystone/running/hosts
    keystone/running/secrets keystone/usage_export)
  list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
  target_sources(fuzz_agents PRIVATE ${parsers})
endif()
