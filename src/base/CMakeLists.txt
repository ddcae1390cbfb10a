osgar_add_library(base)
target_include_directories(osgar_base PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(osgar_base INTERFACE cxx_std_20)
target_link_libraries(osgar_base
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE Iconv::Iconv OpenMP::OpenMP_CXX spdlog::spdlog utf8proc::utf8proc)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS OSGAR_VERSION="${PROJECT_VERSION}")
