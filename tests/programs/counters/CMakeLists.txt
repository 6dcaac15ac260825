set(rig ../opencl/rig.c)
add_program(counted_work tests/bin counted_work.c ${rig} LIBRARIES OpenCL rocprofiler-sdk-roctx)
add_program(counting_tool tests/bin tool.c tool_catalogue.c tool_device.c tool_dispatch.c known_faults.c ${rig}
            LIBRARIES OpenCL rocprofiler-sdk)
target_sources(counted_work PRIVATE known_faults.c)
