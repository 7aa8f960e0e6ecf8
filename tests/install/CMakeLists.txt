# A sanitized library needs the sanitizers' run time, so it is not what users install.
if(CGEN_SANITIZE OR NOT CGEN_INSTALL)
    return()
endif()

set(tools CMAKE="${CMAKE_COMMAND}" CC="${CMAKE_C_COMPILER}")
cgen_add_test_program(install_test install.c)
target_compile_definitions(install_test PRIVATE ${tools}
    CPACK="${CMAKE_CPACK_COMMAND}" BUILD_DIR="${PROJECT_BINARY_DIR}"
    LIBDIR="${CMAKE_INSTALL_LIBDIR}" VERSION="${PROJECT_VERSION}"
    HAS_LLC=$<TARGET_EXISTS:cgen-llc>)
cgen_add_test(install LABELS install COMMAND install_test)

cgen_add_test_program(install_subproject subproject.c)
target_compile_definitions(install_subproject PRIVATE ${tools} CTEST="${CMAKE_CTEST_COMMAND}"
                                                      HOST="${CMAKE_SYSTEM_PROCESSOR}")
cgen_add_test(install_subproject LABELS install COMMAND install_subproject)
cgen_add_test(install_subproject_built SOAK LABELS install COMMAND install_subproject)

if(CGEN_TARGETS STREQUAL all)
    # Alone, c has no machine to take its layout from, and so writes another file.
    set(machines ${CGEN_ENABLED_TARGETS})
    list(REMOVE_ITEM machines c)
    cgen_add_test(install_single_targets SOAK LABELS install
                  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/single-targets $<TARGET_FILE:cgen-toy>
                          ${machines})
endif()
