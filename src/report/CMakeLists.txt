osgar_add_library(report DEPENDS data metrics)
