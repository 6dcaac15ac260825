find_library(IBERTY iberty REQUIRED)
add_module(analysis)
target_link_libraries(wt_analysis PUBLIC wt_base wt_trace PRIVATE ${IBERTY})
target_link_libraries(wt_command_modules INTERFACE wt_analysis)
