# Aggregates, vectors, casts and floats on each row of the rig, against the evaluator.
cgen_add_test_program(legalize main.c trial.c aggregates.c casts.c floats.c vectors.c)
target_link_libraries(legalize PRIVATE cgen_rig)
cgen_add_test(legalize LABELS legalize COMMAND legalize "!(evaluator)")
cgen_add_test(legalize_soak SOAK LABELS legalize COMMAND legalize "!(evaluator)" 20)

# Vector registers, on the rows that have them. A soak row stands for each set of features.
cgen_add_test_program(packed_vectors packed.c trial.c)
target_link_libraries(packed_vectors PRIVATE cgen_rig)
cgen_add_test(packed_vectors LABELS legalize
    COMMAND ${CMAKE_COMMAND} -E env RIG_SOAK=1 $<TARGET_FILE:packed_vectors>
        "@(jit-O2|x86_64-linux|x86_64-sse4.1-O2|aarch64-linux)")
cgen_add_test(packed_vectors_soak SOAK LABELS legalize
    COMMAND packed_vectors "@(jit*|x86_64-*|aarch64-linux*)" 3)
