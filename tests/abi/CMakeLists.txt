# Random signatures against GCC, clang and LLVM, on each row of the rig that has peers.
if(NOT CGEN_LLVM)
    return()
endif()

cgen_add_test_program(abi_test main.c peer.c types.c)
target_link_libraries(abi_test PRIVATE cgen_rig)

if(x86_64 IN_LIST CGEN_ENABLED_TARGETS)
    cgen_add_test(abi_thousands LABELS abi COMMAND abi_test x86_64-linux 2000 2)
endif()
# One of these has an empty, aligned struct among its stack arguments.
if(xtensa IN_LIST CGEN_ENABLED_TARGETS)
    cgen_add_test(abi_empty_on_stack LABELS abi COMMAND abi_test esp32 170 3)
endif()
cgen_add_test(abi LABELS abi COMMAND abi_test "*" 80)
foreach(seed RANGE 3 6)
    cgen_add_test(abi_seed${seed} SOAK LABELS abi COMMAND abi_test "*" 4000 ${seed})
endforeach()
