# The whole build. Sources, targets, tests and examples are found by their place in the tree, so
# adding one needs no edit here.
cmake_minimum_required(VERSION 3.20)

set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug or RelWithDebInfo")
set(CMAKE_C_FLAGS_RELEASE "-O2" CACHE STRING "C flags of a Release build")
project(cgen VERSION 0.1.0 LANGUAGES C DESCRIPTION "A small, fast compiler back end")

find_library(CMOCKA_LIBRARY cmocka)
find_program(LLVM_CONFIG llvm-config-22)
string(COMPARE NOTEQUAL "${CMOCKA_LIBRARY}" CMOCKA_LIBRARY-NOTFOUND found_cmocka)
string(COMPARE NOTEQUAL "${LLVM_CONFIG}" LLVM_CONFIG-NOTFOUND found_llvm)

set(CGEN_TARGETS all CACHE STRING "The folders of lib/targets to compile in, or all")
set(CGEN_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(CGEN_WERROR "Treat warnings as errors" OFF)
option(CGEN_TESTS "Build the tests, which need cmocka, GMP and MPFR" ${found_cmocka})
option(CGEN_LLVM "Build cgen-llc and what depends on it, which need LLVM 22" ${found_llvm})
message(STATUS "cgen: CGEN_TARGETS=${CGEN_TARGETS} CGEN_TESTS=${CGEN_TESTS} CGEN_LLVM=${CGEN_LLVM}")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_definitions(_GNU_SOURCE=)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(CGEN_WERROR)
    add_compile_options(-Werror)
endif()
if(CGEN_SANITIZE)
    add_compile_options(-fsanitize=${CGEN_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    # Clang's check of function types reads a tag before the function, which generated code lacks.
    add_compile_options($<$<C_COMPILER_ID:Clang>:-fno-sanitize=function>)
    add_link_options(-fsanitize=${CGEN_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/helpers.cmake)
include(cmake/library.cmake)
if(CGEN_LLVM)
    include(cmake/llvm.cmake)
endif()

enable_testing()
add_subdirectory(examples)
include(cmake/install.cmake)
if(CGEN_TESTS)
    add_subdirectory(tests)
endif()
