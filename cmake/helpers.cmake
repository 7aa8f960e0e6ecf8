# Functions for the CMakeLists.txt files under tests/ and examples/.

# cgen_add_test(NAME [SOAK] [TIMEOUT SECONDS] [LABELS LABEL...] COMMAND PROGRAM ARGUMENT...)
# Plain ctest leaves out a SOAK test; `ctest -C soak -L soak` runs those alone.
function(cgen_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test SOAK TIMEOUT "LABELS;COMMAND")
    set(timeout 300)
    set(configurations "")
    if(test_SOAK)
        set(timeout 7200)
        set(configurations CONFIGURATIONS soak)
        list(APPEND test_LABELS soak)
    endif()
    if(test_TIMEOUT)
        set(timeout ${test_TIMEOUT})
    endif()
    add_test(NAME ${name} COMMAND ${test_COMMAND} ${configurations})
    set_tests_properties(${name} PROPERTIES LABELS "${test_LABELS}" TIMEOUT ${timeout})
endfunction()

# cgen_add_test_program(NAME SOURCE...)
# A program that can use cmocka, GMP, tests/support and the library's internal headers.
function(cgen_add_test_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE cgen_test_support)
endfunction()

# Adds every folder below the current one that has a CMakeLists.txt, but for those named.
function(cgen_add_folders)
    file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
    foreach(list IN LISTS lists)
        get_filename_component(folder ${list} DIRECTORY)
        if(NOT folder IN_LIST ARGN)
            add_subdirectory(${folder})
        endif()
    endforeach()
endfunction()
