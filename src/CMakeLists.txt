# Each directory is a library, and its CMakeLists.txt declares the directories that it may use.
foreach(directory
    base config io metrics data vision report
    torch_utils ops batching models openset inference train run sweep compare pipelines)
  add_subdirectory(${directory})
endforeach()

add_library(osgar INTERFACE)
add_library(osgar::osgar ALIAS osgar)
target_link_libraries(osgar INTERFACE osgar_pipelines osgar_compare)
