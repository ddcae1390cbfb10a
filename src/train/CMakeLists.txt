osgar_add_library(train TORCH DEPENDS openset)
