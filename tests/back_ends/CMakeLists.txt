# What is particular to the targets c and llvm. Their rows of the rig run the other suites.
if(c IN_LIST CGEN_ENABLED_TARGETS AND x86_64 IN_LIST CGEN_ENABLED_TARGETS AND CGEN_LLVM)
    cgen_add_test_program(back_ends main.c)
    target_link_libraries(back_ends PRIVATE cgen_rig)
    cgen_add_test(back_ends LABELS execution COMMAND back_ends)
    set(run_cases ${CMAKE_CURRENT_SOURCE_DIR}/run-cases $<TARGET_FILE:cgen-llc>)
    cgen_add_test(back_ends_programs LABELS execution
                  COMMAND ${run_cases} llvm "gcc -O2" "clang-22 -O2 -std=c23")
    cgen_add_test(back_ends_programs_soak SOAK LABELS execution
                  COMMAND ${run_cases} "gcc -std=c11" "gcc -O3 -std=c2x" "clang-22 -std=c11"
                          "clang-22 -Os -ffreestanding")

    # These return floats with a gap between them, and in a third and a fourth vector register.
    if(arm IN_LIST CGEN_ENABLED_TARGETS)
        cgen_add_test(back_ends_result_gaps SOAK LABELS abi COMMAND abi_test llvm-cortex-m4-O2 60)
    endif()
    cgen_add_test(back_ends_late_results SOAK LABELS abi COMMAND abi_test llvm-x86_64 1000 6)

    # Rows that otherwise only soak: the bit casts and the known faults on s390x, and under UBSan.
    cgen_add_test(back_ends_big_endian LABELS execution
                  COMMAND ${CMAKE_COMMAND} -E env RIG_SOAK=1 $<TARGET_FILE:legalize> c-big-endian
                          1 "*_casts")
    cgen_add_test(back_ends_cases LABELS execution
                  COMMAND ${CMAKE_COMMAND} -E env RIG_SOAK=1 $<TARGET_FILE:rig_cases>
                          "@(c-big-endian|c-clang-ubsan|llvm-x86_64)")
endif()
