# The options that all targets share, and the function that defines a directory's library.

add_library(osgar_options INTERFACE)
target_include_directories(osgar_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(osgar_options INTERFACE
  -fno-math-errno -fno-trapping-math # vectorizes loops with sqrt and comparisons; results do not change
  -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
  $<$<BOOL:${OSGAR_WERROR}>:-Werror>)

# Torch's headers take longer to parse than any source file, so they are precompiled. Every file
# still instantiates their templates, so a header that few files need is not listed.
add_library(osgar_torch_headers OBJECT ${CMAKE_CURRENT_LIST_DIR}/torch_headers.cpp)
target_link_libraries(osgar_torch_headers PRIVATE
  osgar_libtorch osgar_options fmt::fmt nlohmann_json::nlohmann_json)
target_precompile_headers(osgar_torch_headers PRIVATE
  <ATen/Parallel.h> <fmt/ranges.h> <filesystem>
  <torch/csrc/autograd/custom_function.h> <torch/nn/module.h> <torch/nn/pimpl.h>)

function(osgar_use_torch_headers target)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:osgar_options>)
  target_precompile_headers(${target} REUSE_FROM osgar_torch_headers)
endfunction()

# osgar_add_library(NAME [TORCH] [DEPENDS directory...] [EXCLUDE regex] [SEPARATE subdirectory...])
#
# Defines osgar_NAME from every .cpp file below the current directory that EXCLUDE does not match.
# DEPENDS lists the directories whose code it may use, transitively; scripts/layers.py checks the
# includes against the same list. TORCH selects the precompiled Torch headers.
#
# Library headers take most of a short file's compile time, so each subdirectory is one translation
# unit, and its file-local names must be distinct. Those in SEPARATE are compiled file by file.
function(osgar_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 argument TORCH EXCLUDE "DEPENDS;SEPARATE")
  set(target osgar_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(argument_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${argument_EXCLUDE})
  endif()
  add_library(${target} STATIC ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH subdirectory)
    if(NOT subdirectory IN_LIST argument_SEPARATE)
      string(MAKE_C_IDENTIFIER ${name}/${subdirectory} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  list(TRANSFORM argument_DEPENDS PREPEND osgar_)
  target_link_libraries(${target} PUBLIC ${argument_DEPENDS} PRIVATE $<BUILD_INTERFACE:osgar_options>)
  if(argument_TORCH)
    osgar_use_torch_headers(${target})
    set_property(GLOBAL APPEND PROPERTY OSGAR_TORCH_DIRECTORIES ${name})
  endif()
  set_property(GLOBAL APPEND PROPERTY OSGAR_LIBRARIES ${target})

  # Links every object of the library against its declared dependencies alone, which fails if it
  # uses a symbol of another directory.
  if(OSGAR_BUILD_TESTS)
    add_executable(${target}_link_check $<TARGET_OBJECTS:osgar_empty_main> $<TARGET_OBJECTS:${target}>)
    target_link_libraries(${target}_link_check PRIVATE ${target})
    set_target_properties(${target}_link_check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()
endfunction()

if(OSGAR_BUILD_TESTS)
  file(CONFIGURE OUTPUT empty_main.cpp CONTENT "int main() {}\n")
  add_library(osgar_empty_main OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty_main.cpp)
endif()
