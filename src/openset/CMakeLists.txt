osgar_add_library(openset TORCH DEPENDS models SEPARATE methods scores)
