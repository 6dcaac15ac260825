cmake_minimum_required(VERSION 3.22)
project(wavetap VERSION 0.1.0 LANGUAGES C CXX)

# With this, `pip wheel` packs a finished build and compiles nothing.
if(WAVETAP_FROM_BUILD)
    install(SCRIPT ${WAVETAP_FROM_BUILD}/cmake_install.cmake ALL_COMPONENTS)
    return()
endif()

option(WAVETAP_WERROR "Treat compiler warnings as errors" OFF)
set(WAVETAP_SANITIZE "" CACHE STRING "Value for -fsanitize=")
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE WAVETAP_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers
                    -Wno-format-truncation -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections,--as-needed)
if(WAVETAP_WERROR)
    add_compile_options(-Werror)
endif()
if(WAVETAP_SANITIZE)
    add_compile_options(-fsanitize=${WAVETAP_SANITIZE} -fno-sanitize-recover=all -O1)
    add_link_options(-fsanitize=${WAVETAP_SANITIZE})
endif()
include_directories(include src ${PROJECT_BINARY_DIR}/generated)

include(cmake/helpers.cmake)
include(cmake/cuda.cmake)
find_package(PkgConfig REQUIRED)
enable_testing()

add_every_subdirectory(src)
add_subdirectory(packaging)
if(SKBUILD) # pip needs only the product
    return()
endif()
add_subdirectory(examples example-objects) # build/examples holds the programs, named as their folders
add_every_subdirectory(bench)
add_subdirectory(tests)
