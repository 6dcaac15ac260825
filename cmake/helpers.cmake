# Adds each folder directly under `parent` that has a CMakeLists.txt.
function(add_every_subdirectory parent)
    file(GLOB lists CONFIGURE_DEPENDS ${parent}/*/CMakeLists.txt)
    foreach(list IN LISTS lists)
        get_filename_component(folder ${list} DIRECTORY)
        add_subdirectory(${folder})
    endforeach()
endfunction()

# add_module(NAME [GLOB...]): the static library wt_NAME, by default from this folder's C files.
function(add_module name)
    if(NOT ARGN)
        set(ARGN *.c)
    endif()
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    add_library(wt_${name} STATIC ${sources})
endfunction()

# Writes generated/NAME.inc with a line ENTRY(stem) for each file that matches `glob`, so that a
# table of one-file parts is extended by adding a file.
function(list_parts name glob)
    file(GLOB paths CONFIGURE_DEPENDS ${glob})
    set(lines "")
    foreach(path IN LISTS paths)
        get_filename_component(stem ${path} NAME_WE)
        string(APPEND lines "ENTRY(${stem})\n")
    endforeach()
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${name}.inc CONTENT "${lines}")
endfunction()

# embed_text(VARIABLE NAME FILE...): appends to VARIABLE the C string NAME, which holds the files one after another.
function(embed_text variable name)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
    set(literals "")
    foreach(path IN LISTS ARGN)
        file(READ ${path} bytes HEX)
        string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
        string(APPEND literals "\n    \"${bytes}\"")
    endforeach()
    set(${variable} "${${variable}}static const char ${name}[] =${literals};\n" PARENT_SCOPE)
endfunction()

# Link rules for a library that lives inside the profiled program: it exports only what `exports`
# (a version script) lists, binds at load, and is never unloaded under a running thread.
function(link_as_guest target exports)
    get_filename_component(script ${exports} ABSOLUTE)
    target_link_options(${target} PRIVATE
        LINKER:--version-script=${script},--exclude-libs,ALL,-z,now,-z,nodelete,-Bsymbolic-functions)
    if(NOT WAVETAP_SANITIZE)
        target_link_options(${target} PRIVATE LINKER:-z,defs)
    endif()
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${script} INSTALL_RPATH "$ORIGIN"
                                               BUILD_WITH_INSTALL_RPATH ON)
    # A folder of their own, so that the ROCm-named files never shadow ROCm's.
    install(TARGETS ${target} LIBRARY DESTINATION lib/wavetap)
endfunction()

# add_program(NAME FOLDER SOURCE... [LIBRARIES ...]): an example, benchmark or test program, as build/FOLDER/NAME.
function(add_program name folder)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "" LIBRARIES)
    add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
    target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

# A module that the command uses says so: target_link_libraries(wt_command_modules INTERFACE wt_NAME).
add_library(wt_command_modules INTERFACE)
