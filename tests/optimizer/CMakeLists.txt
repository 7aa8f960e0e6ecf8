# Each pass of the optimizer, and random programs, against the same module at level 0.
cgen_add_test_program(optimizer main.c trial.c calls.c values.c memory.c flow.c programs.c
                      tiny.c)
cgen_add_test(optimizer LABELS unit COMMAND optimizer)
cgen_add_test(optimizer_soak SOAK LABELS unit COMMAND optimizer 100)
