set(rig ../opencl/rig.c)
add_program(counted_work tests/bin counted_work.c ${rig} LIBRARIES OpenCL rocprofiler-sdk-roctx)
add_program(counting_tool tests/bin tool.c tool_catalogue.c tool_device.c tool_dispatch.c known_faults.c ${rig}
            LIBRARIES OpenCL rocprofiler-sdk)
target_sources(counted_work PRIVATE known_faults.c)

add_cuda_program(cuda_counting_tool tests/bin cuda_tool.cu -I${PROJECT_SOURCE_DIR}/include
                 -L${PROJECT_BINARY_DIR}/lib -lrocprofiler-sdk -Xlinker -rpath=${PROJECT_BINARY_DIR}/lib)
if(TARGET cuda_program_cuda_counting_tool)
    add_dependencies(cuda_program_cuda_counting_tool rocprofiler-sdk)
endif()

add_library(v2_with_sdk SHARED v2_with_sdk.c)
target_link_libraries(v2_with_sdk PRIVATE rocprofiler-sdk)
add_program(v2_sessions tests/bin v2_sessions.c known_faults.c ${rig} LIBRARIES OpenCL rocprofiler64)
add_program(v2_and_sdk tests/bin v2_sessions.c known_faults.c ${rig}
            LIBRARIES OpenCL rocprofiler64 -Wl,--no-as-needed v2_with_sdk)
