add_library(wavetap-kokkos SHARED hooks.c)
target_link_libraries(wavetap-kokkos PRIVATE wt_base rocprofiler-sdk-roctx)
link_as_guest(wavetap-kokkos exports.map)
