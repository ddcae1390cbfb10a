# Defines osgar_libtorch from the LibTorch on CMAKE_PREFIX_PATH: conda-forge's, a libtorch archive,
# or the directory of pip's torch. LibTorch's own package file is not used: with a CUDA build it
# requires a matching CUDA compiler, which is optional here.

find_path(TORCH_INCLUDE_DIR ATen/ATen.h REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu REQUIRED)
cmake_path(GET TORCH_CPU_LIBRARY PARENT_PATH torch_library_directory)
find_library(TORCH_C10_LIBRARY c10 PATHS ${torch_library_directory} NO_DEFAULT_PATH REQUIRED)
find_library(TORCH_CUDA_LIBRARY torch_cuda PATHS ${torch_library_directory} NO_DEFAULT_PATH)

add_library(osgar_libtorch INTERFACE)
# Searched last: pip's torch bundles a copy of fmt, which must not hide the one that we link.
target_compile_options(osgar_libtorch INTERFACE
  "-idirafter${TORCH_INCLUDE_DIR}" "-idirafter${TORCH_INCLUDE_DIR}/torch/csrc/api/include")
target_link_libraries(osgar_libtorch INTERFACE
  ${TORCH_CPU_LIBRARY} ${TORCH_C10_LIBRARY} OpenMP::OpenMP_CXX)

if(TORCH_CUDA_LIBRARY)
  find_library(TORCH_C10_CUDA_LIBRARY c10_cuda PATHS ${torch_library_directory} NO_DEFAULT_PATH REQUIRED)
  # torch_cuda registers its kernels when it loads, so the linker must not drop it as unused.
  target_link_libraries(osgar_libtorch INTERFACE
    -Wl,--push-state,--no-as-needed ${TORCH_CUDA_LIBRARY} ${TORCH_C10_CUDA_LIBRARY} -Wl,--pop-state)
  # The driver is on GPU nodes only, and LibTorch finds its other libraries by its own run path.
  target_link_options(osgar_libtorch INTERFACE -Wl,--allow-shlib-undefined)
  # CUDA graphs need the runtime's headers, which pip and conda-forge each put near LibTorch.
  set(cuda_roots ${torch_library_directory}/../../nvidia/cu13 ${torch_library_directory}/../../nvidia/cuda_runtime
      ${torch_library_directory}/../targets/${CMAKE_SYSTEM_PROCESSOR}-linux $ENV{CUDA_HOME} /usr/local/cuda)
  find_path(CUDA_RUNTIME_INCLUDE_DIR cuda_runtime_api.h HINTS ${cuda_roots} PATH_SUFFIXES include)
  find_path(CUDA_CRT_INCLUDE_DIR crt/host_defines.h HINTS ${cuda_roots} PATH_SUFFIXES include)
  if(CUDA_RUNTIME_INCLUDE_DIR AND CUDA_CRT_INCLUDE_DIR)
    target_compile_definitions(osgar_libtorch INTERFACE OSGAR_CUDA)
    target_compile_options(osgar_libtorch INTERFACE
      "-idirafter${CUDA_RUNTIME_INCLUDE_DIR}" "-idirafter${CUDA_CRT_INCLUDE_DIR}")
  else()
    message(WARNING "CUDA's headers were not found, so training will not use CUDA graphs. Set CUDA_HOME.")
  endif()
  message(STATUS "LibTorch with CUDA: ${torch_library_directory}")
else()
  message(STATUS "LibTorch for the CPU: ${torch_library_directory}")
endif()
