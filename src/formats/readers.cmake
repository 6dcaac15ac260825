# YAJL streams, and keeps 64-bit numbers whole. Linked statically, since few machines with a GPU have it.
find_library(YAJL NAMES libyajl_s.a yajl REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(wt_formats PUBLIC ZLIB::ZLIB PRIVATE ${YAJL})
