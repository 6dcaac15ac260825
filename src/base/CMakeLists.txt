add_module(base)
target_link_libraries(wt_base PUBLIC m)
