osgar_add_library(inference TORCH DEPENDS metrics openset)
