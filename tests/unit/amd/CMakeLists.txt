add_unit_test(amd_fields test_amd_fields.c LIBRARIES wt_backends)
