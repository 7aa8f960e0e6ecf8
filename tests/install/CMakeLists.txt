# A sanitized library needs the sanitizers' run time, so it is not what users install.
if(CGEN_SANITIZE)
    return()
endif()

cgen_add_test_program(install_test install.c)
target_compile_definitions(install_test PRIVATE
    CMAKE="${CMAKE_COMMAND}" CC="${CMAKE_C_COMPILER}" BUILD_DIR="${PROJECT_BINARY_DIR}"
    LIB="prefix/${CMAKE_INSTALL_LIBDIR}" VERSION="${PROJECT_VERSION}"
    HAS_LLC=$<TARGET_EXISTS:cgen-llc>)
cgen_add_test(install LABELS install COMMAND install_test)
