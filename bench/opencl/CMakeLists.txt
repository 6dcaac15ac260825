add_program(opencl_launches bench launches.c LIBRARIES OpenCL)
