osgar_add_library(run TORCH DEPENDS inference report train vision)
osgar_embed_configs(${CMAKE_CURRENT_BINARY_DIR}/builtin_configs.cpp)
target_sources(osgar_run PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/builtin_configs.cpp)
