find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS runner/*.cpp)
add_executable(kslate_scenarios ${sources})
target_include_directories(kslate_scenarios PRIVATE ../unit)
target_link_libraries(kslate_scenarios PRIVATE kslate_engine kslate_store_postgres kslate_store_sqlite
  kslate_rest GTest::gtest sqlite_static yaml_static)
target_compile_definitions(kslate_scenarios PRIVATE KSLATE_TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(kslate_scenarios PRIVATE -O0)
