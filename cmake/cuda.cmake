# Only CUDA's headers are needed: its libraries are opened at run time. Defines the target
# cuda_headers and WAVETAP_HAVE_CUDA, and NVCC where CUDA programs can be compiled too.
option(WAVETAP_CUDA "Build the CUDA back end where its headers are found" ON)
set(cuda_roots $ENV{CUDA_HOME} /usr/local/cuda ${PROJECT_SOURCE_DIR}/.deps/cuda/nvidia/cu13)
find_path(CUDA_INCLUDE cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include nvidia/cu13/include)
find_path(CUPTI_INCLUDE cupti.h HINTS ${cuda_roots} PATH_SUFFIXES include nvidia/cu13/include extras/CUPTI/include)
find_path(NVTX_INCLUDE nvtx3/nvToolsExt.h HINTS ${cuda_roots} PATH_SUFFIXES include nvidia/cu13/include)

add_library(cuda_headers INTERFACE)
if(WAVETAP_CUDA AND CUDA_INCLUDE AND CUPTI_INCLUDE AND NVTX_INCLUDE)
    set(WAVETAP_HAVE_CUDA ON)
    target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_INCLUDE} ${CUPTI_INCLUDE} ${NVTX_INCLUDE})
    add_compile_definitions(WAVETAP_HAVE_CUDA)
    find_program(NVCC nvcc HINTS ${cuda_roots} PATH_SUFFIXES bin)
else()
    message(WARNING "Leaving out the CUDA back end: it needs cuda.h, cupti.h and nvtx3/ (set CUDA_HOME).")
endif()

# add_cuda_program(NAME FOLDER SOURCE [NVCC FLAG...]): build/FOLDER/NAME, where there is a compiler.
function(add_cuda_program name folder source)
    if(NOT NVCC OR WAVETAP_SANITIZE)
        return()
    endif()
    set(program ${PROJECT_BINARY_DIR}/${folder}/${name})
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
    add_custom_command(OUTPUT ${program} DEPENDS ${source}
        COMMAND ${NVCC} -O2 -arch=sm_90 -lineinfo ${ARGN} -o ${program} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    add_custom_target(cuda_program_${name} ALL DEPENDS ${program})
endfunction()
