osgar_add_library(compare DEPENDS sweep)
