file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(rocprofiler64 SHARED ${sources})
target_link_libraries(rocprofiler64 PRIVATE wt_base)
set_target_properties(rocprofiler64 PROPERTIES SOVERSION 2)
link_as_guest(rocprofiler64 exports.map)

# It opens the SDK that lies beside it.
set_target_properties(rocprofiler64 PROPERTIES BUILD_RPATH "$ORIGIN")
add_dependencies(rocprofiler64 rocprofiler-sdk)
