# Makes a library of the sources in src/FOLDER and in the FOLDERS below it. It can include its own headers and those of
# the layers that it USES, and no others: each layer's include path holds only a link to its own folder.
function(kslate_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "FOLDERS;USES;LIBRARIES")
  string(REPLACE "/" "_" name "${folder}")
  set(patterns "*.cpp")
  foreach(inner IN LISTS layer_FOLDERS)
    list(APPEND patterns "${inner}/*.cpp")
  endforeach()
  list(TRANSFORM patterns PREPEND "${PROJECT_SOURCE_DIR}/src/${folder}/")
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(kslate_${name} STATIC ${sources})

  set(root "${PROJECT_BINARY_DIR}/layers/${name}/src")
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY "${root}/${parent}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/src/${folder}" "${root}/${folder}" SYMBOLIC)
  target_include_directories(kslate_${name} PUBLIC "${root}")

  list(TRANSFORM layer_USES PREPEND kslate_)
  target_link_libraries(kslate_${name} PUBLIC ${layer_USES} PRIVATE ${layer_LIBRARIES})
endfunction()
