find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_library(GMP_LIBRARY gmp REQUIRED)
find_library(MPFR_LIBRARY mpfr REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.c)
add_library(cgen_test_support STATIC ${sources})
# Headers are included as "support/NAME.h", as those of lib/support are, so names must differ.
target_include_directories(cgen_test_support PUBLIC .)
target_compile_definitions(cgen_test_support PUBLIC TEST_SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(cgen_test_support PUBLIC cgen_internal ${CMOCKA_LIBRARY} ${GMP_LIBRARY}
                                               -pthread ${CMAKE_DL_LIBS})

# Each KIND/NAME.c is the cmocka program and test KIND_NAME, with the label KIND.
# The target KIND_tests builds all of one kind.
foreach(kind IN ITEMS unit execution)
    add_custom_target(${kind}_tests)
    file(GLOB sources CONFIGURE_DEPENDS ${kind}/*.c)
    foreach(source IN LISTS sources)
        get_filename_component(name ${source} NAME_WE)
        cgen_add_test_program(${kind}_${name} ${source})
        cgen_add_test(${kind}_${name} LABELS ${kind} COMMAND ${kind}_${name})
        add_dependencies(${kind}_tests ${kind}_${name})
        if(kind STREQUAL execution)
            cgen_add_test(execution_${name}_O2 LABELS optimized COMMAND execution_${name})
            set_tests_properties(execution_${name}_O2 PROPERTIES ENVIRONMENT CGEN_TEST_OPTIMIZED=1)
        endif()
    endforeach()
endforeach()

target_link_libraries(unit_soft_float PRIVATE ${MPFR_LIBRARY})

cgen_add_folders()
