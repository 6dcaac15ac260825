add_unit_test(expressions THREADED test_expressions.c LIBRARIES wt_counters m)
add_unit_test(plans test_plans.c LIBRARIES wt_counters m)
add_unit_test(rotation test_rotation.c LIBRARIES wt_counters)
