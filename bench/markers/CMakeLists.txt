add_program(marker_ranges bench ranges.c LIBRARIES rocprofiler-sdk-roctx)
