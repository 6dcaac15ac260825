add_library(wavetap-torch SHARED operators.cpp)
target_compile_options(wavetap-torch PRIVATE -fno-exceptions)
target_link_libraries(wavetap-torch PRIVATE rocprofiler-sdk-roctx)
link_as_guest(wavetap-torch exports.map)
