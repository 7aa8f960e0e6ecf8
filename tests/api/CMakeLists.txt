# The record is of the 64-bit ABI. The test does not depend on how the library was built.
if(CMAKE_SIZEOF_VOID_P EQUAL 8)
    cgen_add_test_program(api_stability stability.c)
    cgen_add_test(api_stability LABELS install COMMAND api_stability)
endif()
