# Stand-ins for NVIDIA's libraries, under the real sonames, in a folder that a test must ask for.
function(add_stand_in target soname source)
    add_library(${target} SHARED ${source})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${soname} SOVERSION 1 C_VISIBILITY_PRESET default
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/agents)
endfunction()
add_stand_in(agents_nvml nvidia-ml stand_in_nvml.c)
add_stand_in(agents_cuda cuda stand_in_cuda.c)

add_program(agent_ordinals tests/bin agent_ordinals.c ${PROJECT_SOURCE_DIR}/src/inject/sdk/agent_queries.c
            LIBRARIES wt_backends)
add_dependencies(agent_ordinals agents_nvml agents_cuda)
