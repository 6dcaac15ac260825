add_program(decode_tokens bench tokens.c LIBRARIES wt_threadtrace)
