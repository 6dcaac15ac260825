add_library(wavetap-hip SHARED registrar.c)
target_link_libraries(wavetap-hip PRIVATE rocprofiler-sdk)
link_as_guest(wavetap-hip exports.map)
