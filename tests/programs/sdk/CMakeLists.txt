add_library(sdk_talker MODULE talker.c)
target_link_libraries(sdk_talker PRIVATE rocprofiler-sdk rocprofiler-sdk-roctx)
set_target_properties(sdk_talker PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

add_program(sdk_script tests/bin script.c LIBRARIES rocprofiler-sdk-roctx OpenCL)
add_program(sdk_script_with_tool tests/bin script.c talker.c LIBRARIES rocprofiler-sdk rocprofiler-sdk-roctx OpenCL)

add_library(scarce_memory MODULE scarce_memory.c)
set_target_properties(scarce_memory PROPERTIES C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
