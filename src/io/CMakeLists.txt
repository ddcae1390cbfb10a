osgar_add_library(io DEPENDS config)
target_link_libraries(osgar_io PRIVATE CURL::libcurl OpenSSL::Crypto utf8proc::utf8proc)
