# Only libyaml's header is needed: the library is opened when a definitions file is first read.
pkg_check_modules(YAML REQUIRED yaml-0.1)
add_module(counters)
target_include_directories(wt_counters SYSTEM PRIVATE ${YAML_INCLUDE_DIRS})
target_link_libraries(wt_counters PUBLIC wt_base ${CMAKE_DL_LIBS})
target_link_libraries(wt_backends PUBLIC wt_counters)

if(NOT WAVETAP_SANITIZE)
    set_source_files_properties(program_run.c PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")
endif()
