add_module(base)
target_link_libraries(wt_base PUBLIC m)
find_library(IBERTY iberty REQUIRED)
target_link_libraries(wt_base PRIVATE ${IBERTY})
