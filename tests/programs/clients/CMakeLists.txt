# CMake leaves this out where it is the compiler's default, which it is not for clang-tidy.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-std=gnu++17>)
add_program(sdk_cxx_helpers tests/bin helpers.cpp LIBRARIES rocprofiler-sdk)

add_library(client_support STATIC client.c ../opencl/rig.c)
target_link_libraries(client_support PUBLIC OpenCL rocprofiler-sdk-roctx)
add_program(client_kineto tests/bin kineto.cpp LIBRARIES client_support rocprofiler-sdk)
add_program(client_proton tests/bin proton.c LIBRARIES client_support)
add_program(client_caliper tests/bin caliper.c LIBRARIES client_support rocprofiler-sdk)
add_program(client_papi tests/bin papi.c LIBRARIES client_support)
