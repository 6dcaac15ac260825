function(add_test_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
    add_library(${name} SHARED ${arg_UNPARSED_ARGUMENTS})
    target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
    set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET default
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endfunction()

add_test_library(argument_printer argument_printer.c LIBRARIES rocprofiler-sdk)
add_program(library_tables tests/bin library_tables.c LIBRARIES rocprofiler-sdk)

# Two copies of NCCL, each with a module that uses it.
foreach(version 21000 22000)
    add_test_library(nccl_${version} stand_in_nccl.c)
    target_compile_definitions(nccl_${version} PRIVATE VERSION=${version})
    add_test_library(nccl_user_${version} nccl_user.c LIBRARIES nccl_${version})
endforeach()
add_program(nccl_host tests/bin nccl_host.c)

add_test_library(ompt_tool ompt_tool.c)
add_program(openmp_work tests/bin openmp_work.c)
target_compile_options(openmp_work PRIVATE -fopenmp)
target_link_options(openmp_work PRIVATE -fopenmp)
