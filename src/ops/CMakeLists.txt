osgar_add_library(ops TORCH DEPENDS torch_utils)
if(TARGET osgar_cuda_kernels AND TORCH_CUDA_LIBRARY)
  target_link_libraries(osgar_ops PRIVATE osgar_cuda_kernels)
  target_compile_definitions(osgar_ops PRIVATE OSGAR_CUDA_KERNELS)
endif()

# These files are so short that Torch's templates are most of their compile time.
set_target_properties(osgar_ops PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(directory . cuda reference)
  file(GLOB sources ${directory}/*.cpp)
  string(MAKE_C_IDENTIFIER ops/${directory} group)
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
endforeach()
