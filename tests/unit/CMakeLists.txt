find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kslate_tests ${sources})
target_link_libraries(kslate_tests PRIVATE kslate_agents kslate_engine kslate_store_postgres kslate_store_sqlite kslate_identity
  kslate_keystone
  GTest::gtest_main sqlite_static)
target_compile_definitions(kslate_tests PRIVATE KSLATE_TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
# Optimising the tests themselves would double their build time and gain nothing.
target_compile_options(kslate_tests PRIVATE -O0)
add_test(NAME unit COMMAND python3 "${PROJECT_SOURCE_DIR}/scripts/postgres_server.py" $<TARGET_FILE:kslate_tests>)
