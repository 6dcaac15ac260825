add_program(pc_tool tests/bin pc_tool.c LIBRARIES rocprofiler-sdk)
add_program(sampled_work tests/bin sampled_work.c LIBRARIES rocprofiler-sdk-roctx)
target_compile_options(sampled_work PRIVATE -g)
