add_module(analysis *.c sampled/*.c study/*.c)
target_link_libraries(wt_analysis PUBLIC wt_base wt_trace)
target_link_libraries(wt_command_modules INTERFACE wt_analysis)
