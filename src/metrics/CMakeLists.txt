osgar_add_library(metrics DEPENDS base)
