add_executable(osgar_benchmark step.cpp)
target_link_libraries(osgar_benchmark PRIVATE osgar)
osgar_use_torch_headers(osgar_benchmark)

add_executable(osgar_kernel_benchmark kernels.cpp)
target_link_libraries(osgar_kernel_benchmark PRIVATE osgar)
osgar_use_torch_headers(osgar_kernel_benchmark)

# What scripts/gpu_check.sh needs, as one target so that Make builds it all in parallel.
add_custom_target(osgar_gpu_check)
add_dependencies(osgar_gpu_check osgar_benchmark osgar_kernel_benchmark osgar_program osgar_torch_tests)
