# Random signatures against GCC, clang and LLVM. A target joins by its row in main.c and its name here.
if(NOT CGEN_LLVM)
    return()
endif()

set(targets x86_64-linux)
set(levels 0)

cgen_add_test_program(abi_test main.c peer.c types.c)
target_compile_definitions(abi_test PRIVATE CLANG="${LLVM_TOOLS}/clang")

foreach(target IN LISTS targets)
    foreach(level IN LISTS levels)
        cgen_add_test(abi_${target}_O${level} LABELS abi COMMAND abi_test ${target} ${level} 2000)
        foreach(seed RANGE 2 9)
            cgen_add_test(abi_${target}_O${level}_seed${seed} SOAK LABELS abi
                COMMAND abi_test ${target} ${level} 8000 ${seed})
        endforeach()
    endforeach()
endforeach()
