add_program(sdk_decode tests/bin sdk_decode.c LIBRARIES rocprofiler-sdk wt_base)
