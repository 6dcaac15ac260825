add_module(formats)
target_link_libraries(wt_formats PUBLIC wt_base)
target_link_libraries(wt_command_modules INTERFACE wt_formats)

# A format's own build steps, such as the libraries that it needs.
file(GLOB steps CONFIGURE_DEPENDS *.cmake)
foreach(step IN LISTS steps)
    include(${step})
endforeach()
