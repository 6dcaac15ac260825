add_library(kernel_times MODULE kernel_times.c)
target_link_libraries(kernel_times PRIVATE rocprofiler-sdk)
set_target_properties(kernel_times PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
