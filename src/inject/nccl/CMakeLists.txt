add_library(wavetap-nccl SHARED nccl.c ../next_definition.c)
target_link_libraries(wavetap-nccl PRIVATE wt_base rocprofiler-sdk)
link_as_guest(wavetap-nccl exports.map)
