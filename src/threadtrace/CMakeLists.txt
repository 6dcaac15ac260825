pkg_check_modules(ELFUTILS REQUIRED IMPORTED_TARGET libelf libdw)
add_module(threadtrace)
target_link_libraries(wt_threadtrace PUBLIC wt_base PRIVATE wt_backends PkgConfig::ELFUTILS)

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
target_link_libraries(wt_command_modules INTERFACE wt_threadtrace PkgConfig::JANSSON)
