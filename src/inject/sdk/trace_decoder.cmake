add_dependencies(rocprofiler-sdk wavetap-decoder)
