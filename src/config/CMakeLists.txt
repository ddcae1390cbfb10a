osgar_add_library(config DEPENDS base)
target_link_libraries(osgar_config PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
