file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sdk_objects OBJECT ${sources})
target_link_libraries(sdk_objects PUBLIC wt_base)

add_library(rocprofiler-sdk SHARED $<TARGET_OBJECTS:sdk_objects> $<TARGET_OBJECTS:marker_objects> $<TARGET_OBJECTS:wt_backends>)
target_link_libraries(rocprofiler-sdk PRIVATE wt_backends)
set_target_properties(rocprofiler-sdk PROPERTIES SOVERSION 1)
link_as_guest(rocprofiler-sdk exports.map)

# Services that need other modules name them in a file of their own.
file(GLOB steps CONFIGURE_DEPENDS *.cmake)
foreach(step IN LISTS steps)
    include(${step})
endforeach()

# For tests and benchmarks that play a back end, and so need the SDK's internal functions.
get_target_property(modules rocprofiler-sdk LINK_LIBRARIES)
add_library(sdk_internals INTERFACE)
target_sources(sdk_internals INTERFACE $<TARGET_OBJECTS:sdk_objects> $<TARGET_OBJECTS:marker_objects>)
target_link_libraries(sdk_internals INTERFACE ${modules})
add_dependencies(sdk_internals sdk_objects marker_objects)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION include/wavetap)
