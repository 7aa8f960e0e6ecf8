# Real programs, compiled by cgen-llc in every form, must print what clang's build prints.
if(NOT TARGET cgen-llc)
    return()
endif()

set(corpus ${CMAKE_CURRENT_SOURCE_DIR}/corpus)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS programs.txt)
execute_process(COMMAND ${corpus} list OUTPUT_VARIABLE programs COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" programs ${programs})

foreach(program IN LISTS programs)
    foreach(form IN ITEMS plain O0 SSA O2)
        cgen_add_test(corpus_${program}_${form} LABELS corpus
                      COMMAND ${corpus} test ${program} ${form} $<TARGET_FILE:cgen-llc>)
    endforeach()
    # With an empty cache these wait longest for clang, so they start first.
    set_tests_properties(corpus_${program}_O2 PROPERTIES COST 100)
    cgen_add_test(corpus_${program}_jit LABELS corpus
                  COMMAND ${corpus} jit ${program} SSA $<TARGET_FILE:cgen-llc>)
endforeach()

# The comparison itself can fail.
cgen_add_test(corpus_notices_wrong_output LABELS corpus COMMAND ${corpus} check xxhash echo)
set_tests_properties(corpus_notices_wrong_output PROPERTIES PASS_REGULAR_EXPRESSION "\n-XXH32 ")
