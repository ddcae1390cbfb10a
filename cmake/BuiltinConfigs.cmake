# Sets `output_variable` to one C++ initializer for each YAML file in `directory`.
function(osgar_format_yaml_rows output_variable directory)
  file(GLOB yaml_paths CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${directory}/*.yaml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${yaml_paths})
  foreach(file IN LISTS yaml_paths)
    cmake_path(GET file STEM name)
    file(READ ${file} text)
    string(APPEND initializers "      {\"${name}\", R\"yaml(${text})yaml\"},\n")
  endforeach()
  set(${output_variable} "${initializers}" PARENT_SCOPE)
endfunction()

# Writes the source file `output_path`, which defines run::get_builtin_configs() and get_builtin_sweeps().
function(osgar_embed_configs output_path)
  osgar_format_yaml_rows(configs configs)
  osgar_format_yaml_rows(sweeps configs/sweeps)
  file(CONFIGURE OUTPUT ${output_path} @ONLY CONTENT [[
#include "run/config_files.h"

std::span<const osgar::run::BuiltinConfig> osgar::run::get_builtin_configs() {
  static constexpr BuiltinConfig kConfigs[] = {
@configs@  };
  return kConfigs;
}

std::span<const osgar::run::BuiltinConfig> osgar::run::get_builtin_sweeps() {
  static constexpr BuiltinConfig kSweeps[] = {
@sweeps@  };
  return kSweeps;
}
]])
endfunction()
