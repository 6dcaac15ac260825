find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(generator ${PROJECT_SOURCE_DIR}/scripts/generate_amd_calls.py)
foreach(runtime hsa hip)
    set(table ${CMAKE_CURRENT_LIST_DIR}/${runtime}_calls.txt)
    set(lists ${PROJECT_BINARY_DIR}/generated/${runtime}_call_lists.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator} ${table})
    if(${generator} IS_NEWER_THAN ${lists} OR ${table} IS_NEWER_THAN ${lists})
        execute_process(COMMAND ${Python3_EXECUTABLE} ${generator} lists ${runtime} ${lists} COMMAND_ERROR_IS_FATAL ANY)
    endif()
endforeach()

# Where ROCm's headers are installed, its enums take the place of the plain integers that hsa_api.h fills.
file(GLOB amd_sources ${CMAKE_CURRENT_LIST_DIR}/*.c)
set_source_files_properties(${amd_sources} PROPERTIES COMPILE_OPTIONS -Wno-enum-conversion)
