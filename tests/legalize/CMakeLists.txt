# Aggregates, vectors, casts and floats on each row of the rig, against the evaluator.
cgen_add_test_program(legalize main.c trial.c aggregates.c casts.c floats.c vectors.c)
target_link_libraries(legalize PRIVATE cgen_rig)
cgen_add_test(legalize LABELS legalize COMMAND legalize "!(evaluator)")
cgen_add_test(legalize_soak SOAK LABELS legalize COMMAND legalize "!(evaluator)" 20)
