# libwavetap.so. The target cannot be called wavetap, which is the command.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(wavetap-reader SHARED ${sources})
target_link_libraries(wavetap-reader PRIVATE wt_analysis)
target_link_options(wavetap-reader PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(wavetap-reader PROPERTIES OUTPUT_NAME wavetap SOVERSION 0)
install(TARGETS wavetap-reader LIBRARY DESTINATION lib)
