osgar_add_library(models TORCH DEPENDS batching SEPARATE backbones)
