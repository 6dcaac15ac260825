set(WAVETAP_TEST_ROCM ${PROJECT_SOURCE_DIR}/.deps/rocm CACHE PATH "ROCr and HIP, for the AMD tests")
set(rocm ${WAVETAP_TEST_ROCM})
find_program(AMDGPU_CLANG clang-19)
if(NOT EXISTS ${rocm}/lib/libamdhip64.so OR NOT AMDGPU_CLANG)
    message(STATUS "Leaving out the AMD test programs: they need clang-19, and ROCr and HIP in ${rocm}")
    return()
endif()
set(folder tests/bin/amd)
set(output ${PROJECT_BINARY_DIR}/${folder})
set(architectures gfx90a gfx942)

# Only these of the prefix's headers, which would otherwise hide the system's. The kernel's want drm/.
set(headers ${CMAKE_CURRENT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${headers} ${output})
file(CREATE_LINK ${rocm}/include/hsa ${headers}/hsa SYMBOLIC)
file(CREATE_LINK ${rocm}/include/libdrm ${headers}/libdrm SYMBOLIC)
file(CREATE_LINK ${rocm}/include/libdrm ${headers}/drm SYMBOLIC)
add_library(rocm_headers INTERFACE)
target_include_directories(rocm_headers SYSTEM INTERFACE ${headers})
add_compile_options(-UNDEBUG)

function(add_test_library name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
    add_library(${name} MODULE ${arg_UNPARSED_ARGUMENTS})
    target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
    set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${output})
    add_dependencies(amd-test-programs ${name})
endfunction()

foreach(architecture IN LISTS architectures)
    set(code_object ${output}/kernels-${architecture}.hsaco)
    add_custom_command(OUTPUT ${code_object} DEPENDS kernels.cl
        COMMAND ${AMDGPU_CLANG} -target amdgcn-amd-amdhsa -mcpu=${architecture} -nogpulib -O2
                ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cl -o ${code_object})
    list(APPEND code_objects ${code_object})
endforeach()
add_custom_target(amd-code-objects DEPENDS ${code_objects})

add_library(hsa_client STATIC hsa_client.c)
target_compile_definitions(hsa_client PRIVATE CODE_OBJECT_FOLDER="${output}")
target_include_directories(hsa_client INTERFACE .)
target_link_libraries(hsa_client PUBLIC rocm_headers ${rocm}/lib/libhsa-runtime64.so)
target_link_options(hsa_client INTERFACE LINKER:--allow-shlib-undefined)
add_dependencies(hsa_client amd-code-objects)
add_program(hsa_work ${folder} hsa_work.c LIBRARIES hsa_client)
add_program(device_sessions ${folder} device_sessions.c LIBRARIES hsa_client rocprofiler64)
add_program(amd_dispatches bench ${PROJECT_SOURCE_DIR}/bench/amd/dispatches.c LIBRARIES hsa_client)

list(TRANSFORM architectures PREPEND --offload-arch= OUTPUT_VARIABLE offloads)
add_custom_command(OUTPUT hip_work.o DEPENDS hip_work.hip
    COMMAND ${AMDGPU_CLANG} -x hip ${offloads} -nogpulib -nogpuinc -fhip-new-launch-api -fno-exceptions -fPIC -O2
            -c ${CMAKE_CURRENT_SOURCE_DIR}/hip_work.hip -o hip_work.o)
add_program(hip_work ${folder} hip_work.o LIBRARIES ${rocm}/lib/libamdhip64.so)
set_target_properties(hip_work PROPERTIES LINKER_LANGUAGE C)
target_link_options(hip_work PRIVATE LINKER:--allow-shlib-undefined)

add_custom_target(amd-test-programs DEPENDS hsa_work hip_work device_sessions)

file(GLOB simulator CONFIGURE_DEPENDS simulator/*.c)
add_test_library(simulated_kfd ${simulator} LIBRARIES rocm_headers wt_base)

file(GLOB stand_in CONFIGURE_DEPENDS aqlprofile/*.c)
add_test_library(hsa-amd-aqlprofile64 ${stand_in} LIBRARIES rocm_headers wt_base ${rocm}/lib/libhsa-runtime64.so)
set_target_properties(hsa-amd-aqlprofile64 PROPERTIES SUFFIX .so.1 C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${output}/aqlprofile)
file(MAKE_DIRECTORY ${output}/aqlprofile)
file(CREATE_LINK libhsa-amd-aqlprofile64.so.1 ${output}/aqlprofile/libhsa-amd-aqlprofile64.so SYMBOLIC)
add_test_library(refused_times refused_times.c LIBRARIES rocm_headers)
add_test_library(register_stand_in register_stand_in.c LIBRARIES rocprofiler-sdk)

file(GLOB tools CONFIGURE_DEPENDS *_tool.c)
foreach(tool IN LISTS tools)
    get_filename_component(name ${tool} NAME_WE)
    add_test_library(amd_${name} ${tool} LIBRARIES rocprofiler-sdk)
endforeach()
