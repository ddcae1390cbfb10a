osgar_add_library(pipelines TORCH DEPENDS run)
