# Finds the libraries. Each shared one costs every start of a program, and gRPC alone would bring over 50, so those that
# Debian also ships as archives are linked in. OpenSSL stays shared, so that the system's security updates reach it.
# libcurl and libpq are loaded when they are first needed, so only their headers are used here.

find_package(Boost 1.81 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(fmt REQUIRED)
find_package(mimalloc REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(Protobuf REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(grpc REQUIRED grpc++)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

# TSan can be told to pass over a library that is built without it only if that library is shared.
set(KSLATE_LIBRARY_SUFFIX .a CACHE STRING "With .so, nothing is linked in")

# Libraries that are only headers are in the programs too, so their notices are installed with the archives'.
foreach(header IN ITEMS CLI/CLI.hpp dtl/dtl.hpp toml++/toml.h utf8cpp/utf8.h spdlog/spdlog.h)
  string(MAKE_C_IDENTIFIER "header_${header}" found)
  find_file(${found} ${header} REQUIRED)
  set_property(GLOBAL APPEND PROPERTY kslate_archives "${${found}}")
endforeach()

# Makes NAME_static stand for those archives, which may refer to each other in any order.
function(static_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "ARCHIVES;NEEDS")
  foreach(archive IN LISTS library_ARCHIVES)
    find_library(archive_${archive} lib${archive}${KSLATE_LIBRARY_SUFFIX} REQUIRED)
    list(APPEND paths "${archive_${archive}}")
  endforeach()
  set_property(GLOBAL APPEND PROPERTY kslate_archives ${paths})
  add_library(${name}_static INTERFACE)
  target_link_libraries(${name}_static INTERFACE "$<LINK_GROUP:RESCAN,${paths}>" ${library_NEEDS})
endfunction()

set(absl_archives ${grpc_STATIC_LIBRARIES})
list(FILTER absl_archives INCLUDE REGEX "^absl_")
list(REMOVE_DUPLICATES absl_archives)
static_library(absl ARCHIVES ${absl_archives})
static_library(boost_url ARCHIVES boost_url)
static_library(cjose ARCHIVES cjose jansson NEEDS OpenSSL::Crypto)
static_library(double_conversion ARCHIVES double-conversion)
static_library(pcre2 ARCHIVES pcre2-8)
static_library(re2 ARCHIVES re2)
static_library(sqlite ARCHIVES sqlite3)
static_library(yaml ARCHIVES yaml-cpp)
static_library(z ARCHIVES z)
static_library(protobuf ARCHIVES protobuf NEEDS z_static)
static_library(grpc ARCHIVES grpc++_reflection grpc++ grpc gpr upb address_sorting cares
  NEEDS absl_static protobuf_static re2_static z_static OpenSSL::SSL)
