add_program(read_trace examples read_trace.c LIBRARIES wavetap-reader)
