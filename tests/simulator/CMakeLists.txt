file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kslate_simulator ${sources} ../unit/faulty_disk.cpp)
target_include_directories(kslate_simulator PRIVATE ../unit)
target_link_libraries(kslate_simulator PRIVATE kslate_engine kslate_store_sqlite sqlite_static)
target_compile_options(kslate_simulator PRIVATE -O1)
# world.cpp stands in for these: OpenSSL's random bytes, steady_clock::now and system_clock::now.
target_link_options(kslate_simulator PRIVATE LINKER:--wrap=RAND_bytes LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv
  LINKER:--wrap=_ZNSt6chrono3_V212system_clock3nowEv)
