# Debugging, unwinding and tail calls, on each row of the rig.
set(catcher ${CMAKE_CURRENT_SOURCE_DIR}/peers/catcher.cpp)
add_custom_command(OUTPUT catcher.o COMMAND c++ -O2 -fPIC -c ${catcher} DEPENDS ${catcher} VERBATIM)
cgen_add_test_program(production_debugging debugging.c debuggee.c frames.c)
cgen_add_test_program(production_unwinding unwinding.c frames.c)
cgen_add_test_program(production_exceptions exceptions.c frames.c catcher.o)
target_link_libraries(production_exceptions PRIVATE stdc++)
cgen_add_test_program(production_tail_calls tail_calls.c)
foreach(name IN ITEMS debugging unwinding exceptions tail_calls)
    target_link_libraries(production_${name} PRIVATE cgen_rig)
endforeach()
cgen_add_test(production_exceptions LABELS execution COMMAND production_exceptions)
cgen_add_test(production_unwinding LABELS production COMMAND production_unwinding)

# By default, rows that only vary the features of another are left out.
set(tail_calls_rows "!(esp32s3*|cortex-m3*|riscv32-*|aarch64-lse*)")
# gdb steps slowly, so it gets each instruction set once at each level, in different rows.
string(JOIN "|" debugging_rows jit x86_64-linux-O2 "aarch64-linux?(-O2)" arm-linux cortex-m4-O2
       riscv64-linux esp32c3-O2 esp32 esp32s2-call0-O2)
set(debugging_rows "@(${debugging_rows})")
foreach(name IN ITEMS debugging tail_calls)
    cgen_add_test(production_${name} LABELS production COMMAND production_${name} ${${name}_rows})
    cgen_add_test(production_${name}_soak SOAK LABELS production COMMAND production_${name})
endforeach()

if(TARGET cgen-llc)
    cgen_add_test_program(production_front_ends front_ends.c)
    target_compile_definitions(production_front_ends PRIVATE
        TOY="'$<TARGET_FILE:cgen-toy>'" LLC="'$<TARGET_FILE:cgen-llc>'")
    add_dependencies(production_front_ends cgen-toy cgen-llc)
    cgen_add_test(production_front_ends LABELS production COMMAND production_front_ends)
endif()

# The JIT's tests with threads, under ThreadSanitizer. Only the JIT's own sources are built again.
# Sanitizers before GCC 14 fail on kernels that randomize addresses widely, hence setarch.
if(NOT CGEN_SANITIZE)
    file(GLOB jit_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/jit/*.c)
    add_library(cgen_jit_races OBJECT ${jit_sources} ${PROJECT_SOURCE_DIR}/lib/code/link.c
                                      ${PROJECT_SOURCE_DIR}/lib/driver/replaceable.c)
    target_link_libraries(cgen_jit_races PUBLIC cgen_internal)
    target_compile_options(cgen_jit_races PUBLIC -fsanitize=thread)
    target_link_options(cgen_jit_races PUBLIC -fsanitize=thread)
    foreach(name IN ITEMS jit_lifetime jit_replaceable)
        cgen_add_test_program(races_${name} ../execution/${name}.c)
        target_link_libraries(races_${name} PRIVATE cgen_jit_races)
        cgen_add_test(races_${name} LABELS production races
                      COMMAND setarch -R $<TARGET_FILE:races_${name}> "threads_*")
    endforeach()
endif()
