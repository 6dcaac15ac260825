# The SDK's side of markers.
add_library(marker_objects OBJECT ranges.c captured_ranges.c marker_calls.c marker_names.c)

# The library that programs link. It finds the SDK at run time, and does next to nothing without one.
add_library(rocprofiler-sdk-roctx SHARED roctx.c)
set_target_properties(rocprofiler-sdk-roctx PROPERTIES SOVERSION 1)
link_as_guest(rocprofiler-sdk-roctx exports.map)
