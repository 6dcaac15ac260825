add_program(slow_patterns tests/bin slow_patterns.c ../opencl/rig.c LIBRARIES OpenCL rocprofiler-sdk-roctx)
