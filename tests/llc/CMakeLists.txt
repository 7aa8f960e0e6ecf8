# Each file in cases/ is a program that must print the same from cgen-llc as from LLVM.
if(NOT TARGET cgen-llc)
    return()
endif()

set(levels 0 2)
file(GLOB cases CONFIGURE_DEPENDS cases/*.ll cases/*.c cases/*.rs)

if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    list(FILTER cases EXCLUDE REGEX /x86_64_[^/]*$)
endif()

foreach(case IN LISTS cases)
    get_filename_component(name ${case} NAME_WE)
    foreach(level IN LISTS levels)
        cgen_add_test(llc_${name}_O${level} LABELS llc
            COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare $<TARGET_FILE:cgen-llc> ${level} ${case})
    endforeach()
endforeach()

cgen_add_test(llc_passes_on_hints LABELS llc COMMAND $<TARGET_FILE:cgen-llc> -O2 --dump-ir
              ${CMAKE_CURRENT_SOURCE_DIR}/cases/hints.ll -o hints.o)
string(JOIN ".*" hints "never_inline, no_alias 0" "tags 1 1" "no_signed_overflow\n"
       no_unsigned_overflow no_remainder "tags 1 2" rarely usually always_inline "cold, no_return"
       no_memory "= sqrt" fresh_result pure)
set_tests_properties(llc_passes_on_hints PROPERTIES PASS_REGULAR_EXPRESSION "${hints}")

cgen_add_test_program(llc_command_line command_line.c)
target_compile_definitions(llc_command_line PRIVATE CGEN_LLC="$<TARGET_FILE:cgen-llc>")
add_dependencies(llc_command_line cgen-llc)
cgen_add_test(llc_command_line LABELS llc COMMAND llc_command_line)
