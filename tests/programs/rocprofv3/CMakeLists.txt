add_program(labelled_work tests/bin labelled_work.c ../opencl/rig.c LIBRARIES OpenCL rocprofiler-sdk-roctx)
