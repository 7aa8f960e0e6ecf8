# Large programs, on a small stack; docs/limits.md has the promise that they test.
add_library(limits_shapes STATIC shapes.c shapes_flow.c shapes_module.c shapes_values.c trial.c)
target_link_libraries(limits_shapes PUBLIC cgen_test_support)

add_executable(cgen-scale scale.c)
add_executable(limits_test limits.c)
target_link_libraries(cgen-scale PRIVATE limits_shapes)
target_link_libraries(limits_test PRIVATE limits_shapes)
cgen_add_test(limits LABELS limits COMMAND limits_test quick native)

set(targets native)
set(folders aarch64 arm riscv xtensa)
set(names aarch64-linux cortex-m4 riscv32-none esp32)
foreach(folder name IN ZIP_LISTS folders names)
    if(folder IN_LIST CGEN_ENABLED_TARGETS)
        list(APPEND targets ${name})
    endif()
endforeach()
cgen_add_test(limits_soak SOAK LABELS limits COMMAND limits_test full ${targets})

add_executable(limits_emulated emulated.c)
target_link_libraries(limits_emulated PRIVATE limits_shapes cgen_rig)
cgen_add_test(limits_emulated SOAK LABELS limits COMMAND limits_emulated "*-linux?(-O2)")
