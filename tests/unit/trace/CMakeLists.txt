add_unit_test(trace THREADED test_trace.c LIBRARIES wt_trace)
add_unit_test(stopped_writer test_stopped_writer.c LIBRARIES wt_trace)
