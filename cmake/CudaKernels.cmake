# Defines osgar_cuda_kernels if there is an nvcc. Without one, a GPU uses the reference back end.
# The kernels are linked only with a CUDA build of LibTorch; a test build compiles them regardless.

option(OSGAR_CUDA_KERNELS "Compile the CUDA kernels if there is an nvcc" ON)
if(NOT OSGAR_CUDA_KERNELS OR NOT (TORCH_CUDA_LIBRARY OR OSGAR_BUILD_TESTS))
  return()
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
  string(REGEX MATCH "release ([0-9]+)" nvcc_release "${nvcc_banner}")
endif()
if(NOT CMAKE_CUDA_COMPILER OR CMAKE_MATCH_1 LESS 12) # C++20 needs CUDA 12
  unset(CMAKE_CUDA_COMPILER CACHE) # so that the next configuration repeats the search
  if(TORCH_CUDA_LIBRARY)
    message(WARNING "No nvcc 12 or later was found, so a GPU will use the slower reference back end. Set CUDACXX.")
  endif()
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code for each of these that the toolkit supports, and PTX of the last for newer GPUs.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known_architectures)
  set(architectures "")
  foreach(architecture 75 80 86 89 90 100 120)
    if(known_architectures MATCHES "sm_${architecture}\n")
      list(APPEND architectures ${architecture}-real)
      set(newest_architecture ${architecture})
    endif()
  endforeach()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} ${newest_architecture}-virtual)
endif()
enable_language(CUDA)
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20) # unknown to Debian 12's CMake 3.25.1

add_library(osgar_cuda_kernels STATIC src/ops/cuda/kernels/library.cu)
set_target_properties(osgar_cuda_kernels PROPERTIES CUDA_STANDARD 20 CUDA_EXTENSIONS OFF CUDA_RUNTIME_LIBRARY None)
target_include_directories(osgar_cuda_kernels PRIVATE src)
target_include_directories(osgar_cuda_kernels SYSTEM PRIVATE ${TORCH_INCLUDE_DIR})
target_compile_options(osgar_cuda_kernels PRIVATE --expt-relaxed-constexpr --threads=0
  -Xptxas=--warn-on-spills $<$<BOOL:${OSGAR_WERROR}>:--Werror=all-warnings>)
# By path, so that a project which links osgar needs no CUDA language support.
find_library(CUDA_STATIC_RUNTIME_LIBRARY cudart_static HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
target_link_libraries(osgar_cuda_kernels INTERFACE ${CUDA_STATIC_RUNTIME_LIBRARY} ${CMAKE_DL_LIBS} rt pthread)
message(STATUS "CUDA kernels for ${CMAKE_CUDA_ARCHITECTURES}")
