# `cmake --install` and `cpack`: the program, the libraries, headers, configs and a CMake package.

include(CMakePackageConfigHelpers)
set(package_directory lib/cmake/osgar)

# The program searches for its libraries in ../lib, and then in their build-time directories.
set_target_properties(osgar_program PROPERTIES INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS osgar_program DESTINATION bin)
get_property(libraries GLOBAL PROPERTY OSGAR_LIBRARIES)
install(TARGETS osgar ${libraries} EXPORT osgar DESTINATION lib)
if(TARGET osgar_cuda_kernels AND TORCH_CUDA_LIBRARY)
  install(TARGETS osgar_cuda_kernels EXPORT osgar DESTINATION lib)
endif()
install(DIRECTORY include/osgar DESTINATION include)
install(DIRECTORY configs docs DESTINATION share/osgar)
install(FILES README.md CHANGELOG.md CITATION.cff LICENSE DESTINATION share/osgar)

install(EXPORT osgar NAMESPACE osgar:: FILE osgarTargets.cmake DESTINATION ${package_directory})
configure_file(cmake/osgarConfig.cmake.in osgarConfig.cmake @ONLY)
write_basic_package_version_file(osgarConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/Findutf8proc.cmake cmake/LibTorch.cmake ${PROJECT_BINARY_DIR}/osgarConfig.cmake
              ${PROJECT_BINARY_DIR}/osgarConfigVersion.cmake DESTINATION ${package_directory})

set(CPACK_GENERATOR TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME osgar-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
