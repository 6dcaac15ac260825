foreach(part tools buffers tracing markers ompt)
    add_unit_test(sdk_${part} THREADED test_${part}.c sdk_test.c LIBRARIES sdk_internals)
endforeach()
