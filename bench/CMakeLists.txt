pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)

add_executable(kslate_load load.cpp wire.cpp kslate_peer.cpp etcd_peer.cpp redis_peer.cpp)
target_link_libraries(kslate_load PRIVATE fmt::fmt PkgConfig::nghttp2)
