add_library(fuzz_generator STATIC batch.c choices.c flow.c functions.c memory.c operations.c types.c
                                  values.c)
target_link_libraries(fuzz_generator PUBLIC cgen_rig)

cgen_add_test_program(fuzz_programs main.c)
target_link_libraries(fuzz_programs PRIVATE fuzz_generator)
cgen_add_test(fuzz_programs LABELS fuzz COMMAND fuzz_programs
              "@(jit*|simulated*|@(aarch64-linux|arm-linux|riscv64-linux|esp32|esp32c3)?(-O2))" 300)
cgen_add_test(fuzz_programs_optimized LABELS fuzz COMMAND fuzz_programs jit-O2 1500 128)
cgen_add_test(fuzz_programs_host SOAK LABELS fuzz COMMAND fuzz_programs "jit?(-O2)" 1000000)
cgen_add_test(fuzz_programs_others SOAK TIMEOUT 36000 LABELS fuzz
              COMMAND fuzz_programs "!(jit|jit-O2|c-*|llvm-*)" 100000)
# These wait for another compiler.
if(CGEN_TARGETS STREQUAL all)
    cgen_add_test(fuzz_programs_handed_over SOAK LABELS fuzz
                  COMMAND fuzz_programs "@(c|llvm)-*" 5000)
    # Faults of their optimizers that take a whole random program to show: LLVM's remainder of one
    # bit, LLVM's loop that counts in a float, and GCC's predictive commoning.
    if(CGEN_LLVM)
        cgen_add_test(fuzz_llvm_remainder LABELS fuzz COMMAND fuzz_programs llvm-jit 1 18487)
        cgen_add_test(fuzz_llvm_counter LABELS fuzz COMMAND fuzz_programs llvm-jit 1 20903)
    endif()
    cgen_add_test(fuzz_gcc_commoning SOAK LABELS fuzz COMMAND fuzz_programs c-gcc-optimized 1 50674)
    foreach(row IN ITEMS c-gcc llvm-x86_64 llvm-jit)
        cgen_add_test(fuzz_programs_${row} SOAK LABELS fuzz COMMAND fuzz_programs ${row} 100000)
    endforeach()
endif()

cgen_add_test_program(fuzz_findings findings.c)
target_link_libraries(fuzz_findings PRIVATE cgen_rig)
cgen_add_test(fuzz_findings LABELS fuzz COMMAND fuzz_findings "@(jit*|cortex-m4|c-gcc|llvm-jit)")
cgen_add_test(fuzz_findings_soak SOAK LABELS fuzz COMMAND fuzz_findings)

# Some operations and some faults exist for only one kind of target.
if(CGEN_TARGETS STREQUAL all)
    cgen_add_test_program(fuzz_coverage coverage.c)
    target_link_libraries(fuzz_coverage PRIVATE fuzz_generator)
    cgen_add_test(fuzz_coverage LABELS fuzz COMMAND fuzz_coverage)

    string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
    cgen_add_test(fuzz_faults SOAK LABELS fuzz
                  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/faults
                          "${CMAKE_C_COMPILER} ${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${build_type}}"
                          $<TARGET_FILE:fuzz_generator> $<TARGET_FILE:cgen_rig>
                          $<TARGET_FILE:cgen_test_support> $<TARGET_FILE:cgen_internal>
                          ${CMOCKA_LIBRARY} ${GMP_LIBRARY} -pthread -lm)
endif()
