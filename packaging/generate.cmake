# Runs during each installation: the unit needs the prefix, and the manual must come from the programs being installed.

cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
string(REGEX REPLACE "/$" "" prefix "${prefix}")
string(RANDOM suffix)
set(staged "${CMAKE_CURRENT_BINARY_DIR}/kslate-generated-${suffix}")

configure_file("${CMAKE_CURRENT_LIST_DIR}/kslate.service.in" "${staged}/lib/systemd/system/kslate.service" @ONLY)
execute_process(
  COMMAND "${python}" -B "${CMAKE_CURRENT_LIST_DIR}/manual" "${programs}" "${staged}/share" "${prefix}/share/doc/kslate"
  COMMAND_ERROR_IS_FATAL ANY)
file(INSTALL "${staged}/" DESTINATION "${prefix}/" MESSAGE_NEVER)
file(REMOVE_RECURSE "${staged}")
