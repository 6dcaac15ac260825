add_program(pc_tool tests/bin pc_tool.c LIBRARIES rocprofiler-sdk)
