osgar_add_library(data DEPENDS io SEPARATE readers)
