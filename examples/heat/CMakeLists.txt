add_program(heat examples heat.c LIBRARIES OpenCL rocprofiler-sdk-roctx m)
