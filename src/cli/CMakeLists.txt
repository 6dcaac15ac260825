file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list_parts(verbs verbs/*.c)
add_program(wavetap bin ${sources} LIBRARIES wt_base wt_command_modules)
install(TARGETS wavetap)
