add_unit_test(trace THREADED test_trace.c LIBRARIES wt_trace)
