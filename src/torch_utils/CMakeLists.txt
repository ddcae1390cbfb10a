osgar_add_library(torch_utils TORCH DEPENDS io)
target_link_libraries(osgar_torch_utils PUBLIC $<BUILD_INTERFACE:osgar_libtorch>)
