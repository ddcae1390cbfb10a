osgar_add_library(batching TORCH DEPENDS data ops)
