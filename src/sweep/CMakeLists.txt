osgar_add_library(sweep TORCH DEPENDS run)
