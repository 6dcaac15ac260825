add_unit_test(opencl_clock test_clock.c LIBRARIES wt_backends)
