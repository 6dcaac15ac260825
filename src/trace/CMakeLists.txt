# The writer runs inside the profiled program, so it is a library of its own.
add_module(trace_writer writer.c periods.c)
target_link_libraries(wt_trace_writer PUBLIC wt_base)

pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)
add_module(trace log_file.c reader.c definitions.c events.c pack.c earlier.c trim.c)
target_link_libraries(wt_trace PUBLIC wt_trace_writer PkgConfig::ZSTD)
target_link_libraries(wt_command_modules INTERFACE wt_trace)
