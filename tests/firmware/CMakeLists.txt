foreach(folder IN ITEMS arm riscv xtensa)
    if(NOT folder IN_LIST CGEN_ENABLED_TARGETS)
        return()
    endif()
endforeach()

cgen_add_test_program(firmware_boot boot.c emulator.c)
target_compile_definitions(firmware_boot PRIVATE TOY="'$<TARGET_FILE:cgen-toy>'")
add_dependencies(firmware_boot cgen-toy)
cgen_add_test(firmware_boot LABELS toy COMMAND firmware_boot)
cgen_add_test(firmware_boot_soak SOAK COMMAND firmware_boot)

cgen_add_test_program(firmware_link link.c emulator.c)
cgen_add_test(firmware_link COMMAND firmware_link)

if(NOT CGEN_SANITIZE)
    cgen_add_test(docs_firmware LABELS docs COMMAND docs_examples firmware.md)
    set_tests_properties(docs_firmware PROPERTIES
                         ENVIRONMENT "PATH=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}:$ENV{PATH}")
endif()
