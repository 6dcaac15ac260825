foreach(name list_counters derive_counter poll_device)
    add_program(${name} examples ${name}.c LIBRARIES rocprofiler-sdk)
endforeach()

add_library(count_kernels MODULE count_kernels.c)
target_link_libraries(count_kernels PRIVATE rocprofiler-sdk)
set_target_properties(count_kernels PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
