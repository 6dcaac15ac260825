add_program(buffer_records bench records.c LIBRARIES sdk_internals)
