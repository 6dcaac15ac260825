add_unit_test(threadtrace THREADED test_fuzz.c LIBRARIES wt_threadtrace)
