# What is installed beside the programs, and the Debian package.

set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(leftovers REGEX "/(__pycache__|[^/]*\\.egg-info)$" EXCLUDE)

# share/kslate is laid out as a checkout is, so the examples find the SDK and the programs in both.
install(DIRECTORY ../examples DESTINATION share/kslate ${leftovers}
  PATTERN "*.sh" PERMISSIONS ${CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})
install(DIRECTORY ../sdk/python/src DESTINATION share/kslate/sdk/python ${leftovers})
install(FILES ../sdk/python/README.md ../sdk/python/pyproject.toml DESTINATION share/kslate/sdk/python)
install(DIRECTORY ../proto/kslate DESTINATION share/kslate/proto)
install(DIRECTORY ../docs DESTINATION share/doc/kslate)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/kslate)
install(FILES kslate.sysusers DESTINATION lib/sysusers.d RENAME kslate.conf)

get_property(archives GLOBAL PROPERTY kslate_archives)
install(CODE "set(notices [[${CMAKE_CURRENT_SOURCE_DIR}/notices.sh]])\nset(archives [[${archives}]])")
install(CODE [[execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND "${notices}" "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/doc/kslate/third-party" ${archives})]])

function(install_link link target)
  cmake_path(GET link PARENT_PATH folder)
  set(staged "${CMAKE_CURRENT_BINARY_DIR}/links/${link}")
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/links/${folder}")
  file(CREATE_LINK "${target}" "${staged}" SYMBOLIC)
  install(FILES "${staged}" DESTINATION "${folder}")
endfunction()
install_link(share/kslate/bin/kslate ../../../bin/kslate)
install_link(share/kslate/bin/keystone ../../../bin/keystone)
install_link(share/kslate/docs ../doc/kslate/docs)
install_link(share/doc/kslate/examples ../../kslate/examples)

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
install(CODE "set(python [[${Python3_EXECUTABLE}]])\nset(programs [[${KSLATE_BINARY_DIR}]])")
install(SCRIPT generate.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
# With DESTDIR, generate.cmake sees the final prefix and not the staging folder.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "gateway that keeps shared records for fleets of AI agents")
set(CPACK_PACKAGE_DESCRIPTION
  "kslate refuses a write that would overwrite an unseen change or that rests on
a value which has since moved, and keeps each write in a hash chain. Keystone,
on the same engine, traces a change to a git repository from goal to merge.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The kslate project")
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, ca-certificates, git, libcurl4, libpq5, python3 (>= 3.11), python3-httpx")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, postgresql-client")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_SOURCE_DIR}/debian/${script}")
endforeach()
include(CPack)
