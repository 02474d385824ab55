kslate_layer(base LIBRARIES absl_static OpenSSL::Crypto)
target_link_libraries(kslate_base PUBLIC fmt::fmt Threads::Threads)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS KSLATE_VERSION="${PROJECT_VERSION}")
# dtl has a template that nobody uses and that Clang rejects, so templates are parsed only where they are used.
set_source_files_properties(base/diff.cpp PROPERTIES COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:Clang>:-fdelayed-template-parsing;-Wno-delayed-template-parsing-in-cxx20>")
kslate_layer(json USES base LIBRARIES Boost::headers absl_static boost_url_static double_conversion_static pcre2_static re2_static)
kslate_layer(log USES json LIBRARIES spdlog::spdlog_header_only)
kslate_layer(model USES json)
kslate_layer(policy USES model LIBRARIES re2_static yaml_static)
kslate_layer(tree USES model LIBRARIES absl_static OpenSSL::Crypto)
kslate_layer(api USES model LIBRARIES re2_static)
kslate_layer(rules FOLDERS modes USES api LIBRARIES re2_static)

kslate_layer(store USES log tree)
kslate_layer(store/sqlite USES store rules LIBRARIES absl_static sqlite_static)
kslate_layer(store/postgres USES store)
target_include_directories(kslate_store_postgres SYSTEM PRIVATE ${PostgreSQL_INCLUDE_DIRS})
kslate_layer(engine FOLDERS catalog chains read tree upkeep wait write USES policy rules store
  LIBRARIES PkgConfig::prometheus)

kslate_layer(net USES base LIBRARIES OpenSSL::SSL re2_static)
kslate_layer(rest USES api LIBRARIES boost_url_static)
kslate_layer(identity USES log net policy LIBRARIES cjose_static)
kslate_layer(kube USES identity)
kslate_layer(controller USES engine kube)

kslate_layer(studio)
add_dependencies(kslate_studio studio_bundle)
target_include_directories(kslate_studio PRIVATE "${PROJECT_BINARY_DIR}/studio")
set_source_files_properties(studio/files.cpp PROPERTIES OBJECT_DEPENDS "${PROJECT_BINARY_DIR}/studio/bundle.inc")

kslate_layer(gateway USES engine identity)
kslate_layer(gateway/mcp USES engine)
kslate_layer(gateway/grpc USES gateway LIBRARIES kslate_proto grpc_static)
kslate_layer(gateway/http USES gateway gateway_mcp rest studio LIBRARIES OpenSSL::SSL)
kslate_layer(server USES controller gateway_grpc gateway_http store_postgres store_sqlite)

kslate_layer(client USES log net rest rules tree)
kslate_layer(client/embedded USES client engine)
kslate_layer(terminal USES model LIBRARIES CLI11::CLI11)
kslate_layer(agents FOLDERS guard hooks project setup tasks USES client server terminal
  LIBRARIES re2_static)
kslate_layer(cli USES agents client_embedded)
# The SDKs' tests serve this template as a file.
file(READ cli/templates/langgraph.yaml policy)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cli/templates/langgraph.yaml)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/templates/langgraph.inc" CONTENT "R\"yaml(@policy@)yaml\"\n" @ONLY)
set_source_files_properties(cli/templates.cpp PROPERTIES INCLUDE_DIRECTORIES "${PROJECT_BINARY_DIR}/templates")
kslate_layer(keystone FOLDERS actions change forge git owners running USES client_embedded store_sqlite terminal
  LIBRARIES csv re2_static)
kslate_layer(keystone/commands USES keystone studio LIBRARIES PkgConfig::httplib re2_static)

function(kslate_program name main layer)
  add_executable(${name} ${main})
  target_link_libraries(${name} PRIVATE ${layer} ${KSLATE_ALLOCATOR})
  # `make dist` puts the libraries beside the program. An RPATH, unlike a RUNPATH, also serves their own dependencies.
  target_link_options(${name} PRIVATE LINKER:--disable-new-dtags LINKER:--gc-sections)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${KSLATE_BINARY_DIR}"
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/../lib/kslate")
  install(TARGETS ${name})
endfunction()

kslate_program(kslate main.cpp kslate_cli)
kslate_program(keystone keystone_main.cpp kslate_keystone_commands)
foreach(group goal planner dispatch run hub budget assurance identity ledger mem ctx conversation signal scout vantage)
  add_custom_command(TARGET keystone POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E create_symlink keystone "${KSLATE_BINARY_DIR}/ks${group}")
  install(FILES "${KSLATE_BINARY_DIR}/ks${group}" TYPE BIN)
endforeach()
