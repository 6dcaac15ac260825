add_library(fuzzer STATIC fuzz.c)
target_include_directories(fuzzer PRIVATE ..)
target_link_libraries(fuzzer PUBLIC wt_base PkgConfig::CMOCKA)

# Of the command, only its readers are compiled in, which keeps `make sanitize` short.
set(cli ${PROJECT_SOURCE_DIR}/src/cli)
file(GLOB job_readers CONFIGURE_DEPENDS ${cli}/run/jobs/*_file.c)
file(GLOB importers CONFIGURE_DEPENDS ${cli}/import/*.c)
add_unit_test(fuzz_settings test_settings.c ${job_readers} ${cli}/run/patterns.c ${cli}/verb.c
              LIBRARIES fuzzer wt_counters)
add_unit_test(fuzz_results test_results.c invented_trace.c ${importers} ${cli}/progress.c ${cli}/verb.c
              LIBRARIES fuzzer wt_analysis wt_formats)
# Rounds make thousands of files, and a disk would take most of the time.
set_tests_properties(fuzz_settings fuzz_results PROPERTIES ENVIRONMENT TMPDIR=/dev/shm)
