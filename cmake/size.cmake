# Keeps an optimized libcgen small, without slowing what compiles ordinary code.
# `./dev bench --sections library` shows the size.
include(CheckCSourceCompiles)

if(NOT CMAKE_BUILD_TYPE STREQUAL Release OR NOT CMAKE_C_FLAGS_RELEASE MATCHES "-O[23]")
    return()
endif()

# add_options_where(INCLUDE|EXCLUDE PATTERNS OPTION...): for the sources below lib/ that start with
# one of the list PATTERNS, or with none of them.
function(add_options_where mode patterns)
    list(JOIN patterns "|" pattern)
    list(FILTER sources ${mode} REGEX "^lib/(${pattern})")
    set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS ${ARGN})
endfunction()

# -Os makes a file about a quarter smaller and as much slower, so it is for those that hardly show
# in a profile: checks, printing, firmware, and the rarer operations.
set(cold
    codegen/check driver/replaceable image/ "eval/(api|export|symbols)" "jit/(debugger|perf_map)"
    "ir/(api_debug|api_system|print|type_name|verify)"
    "passes/legalize/(atomics|bitcast|conversions|floats|simd|soft_float|vectors)"
    "passes/lower_int/(derived|routines|switch)"
    "targets/.*/(system|.*atomic|.*vector|select_locked)")
add_options_where(INCLUDE "${cold}" -Os)

# Unwind tables would be an eighth of the library, and no exception may leave a callback. They stay
# only where library.cmake asks for them.
add_options_where(EXCLUDE "${walked}" -fno-asynchronous-unwind-tables -fno-unwind-tables)

# Only loops are padded, except in the evaluator, whose every step is a jump.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    add_options_where(EXCLUDE eval/run -fno-align-functions -fno-align-jumps)
endif()

# The library calls its own API directly, and the C library without a stub.
target_compile_options(cgen_objects PRIVATE -fno-plt)
target_link_options(cgen PRIVATE LINKER:-Bsymbolic-functions)

# Packed relocations need both a linker that writes them and a loader that reads them.
function(pack_relocations)
    set(CMAKE_REQUIRED_QUIET ON)
    set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--fatal-warnings,-z,pack-relative-relocs)
    check_c_source_compiles([[
        #include <features.h>
        _Static_assert(__GLIBC_PREREQ(2, 36), "");
        int main(void) { return 0; }]] CGEN_CAN_PACK_RELOCATIONS)
    if(CGEN_CAN_PACK_RELOCATIONS)
        target_link_options(cgen PRIVATE LINKER:-z,pack-relative-relocs)
    endif()
endfunction()
pack_relocations()
