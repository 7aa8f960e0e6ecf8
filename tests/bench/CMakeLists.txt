# The benchmark, which `./dev bench` runs; docs/performance.md has its method.
if(NOT TARGET cgen-llc)
    return()
endif()

add_library(bench_common STATIC common/clock.c common/llvm_input.c)
target_include_directories(bench_common PUBLIC ..)
target_link_libraries(bench_common PUBLIC LLVM::C)

add_executable(llvm-back-end peers/llvm_back_end.c)
target_link_libraries(llvm-back-end PRIVATE bench_common)

# Only libcgen is loaded, and its calls are bound before the clock starts.
add_executable(cgen-latency latency/latency.c common/clock.c)
target_include_directories(cgen-latency PRIVATE ..)
target_link_libraries(cgen-latency PRIVATE cgen::cgen)
target_link_options(cgen-latency PRIVATE LINKER:-z,now)

# It calls the shared library, as users do, so it takes the parts of tests/support as sources.
file(GLOB sources CONFIGURE_DEPENDS *.c sections/*.c)
add_executable(cgen-bench ${sources} ../support/allocator.c ../support/command.c)
target_link_libraries(cgen-bench PRIVATE bench_common cgen_llvm_import cgen::cgen
                                         ${CMOCKA_LIBRARY} m)
target_compile_definitions(cgen-bench PRIVATE CORPUS_DIR="${PROJECT_SOURCE_DIR}/tests/corpus"
                                              LIBRARY="$<TARGET_FILE:cgen>"
                                              BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(cgen-bench cgen-scale cgen-latency cgen-llc cgen-toy llvm-back-end)

cgen_add_test_program(bench_test test/bench_test.c)
target_compile_definitions(bench_test PRIVATE BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
add_dependencies(bench_test cgen-bench)
cgen_add_test(bench LABELS bench COMMAND bench_test "quick_*")
cgen_add_test(bench_soak SOAK LABELS bench COMMAND bench_test "slow_*")
