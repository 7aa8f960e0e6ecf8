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
        # The O0 form leaves the optimizer the most to do.
        set(soak SOAK)
        if(form STREQUAL O0)
            set(soak "")
        endif()
        cgen_add_test(corpus_${program}_${form}-O2 ${soak} LABELS corpus
                      COMMAND ${corpus} test ${program} ${form} $<TARGET_FILE:cgen-llc> --check -O2)
    endforeach()
    # Each form costs a run of clang's optimizer, so the large programs wait for a soak.
    set(soak SOAK)
    if(program MATCHES "bzip2|numerics|xxhash")
        set(soak "")
    endif()
    foreach(level IN ITEMS -O0 -O2)
        cgen_add_test(corpus_${program}_vector${level} ${soak} LABELS corpus
                      COMMAND ${corpus} test ${program} vector $<TARGET_FILE:cgen-llc> --check ${level})
    endforeach()
    # With an empty cache these wait longest for clang, so they start first.
    set_tests_properties(corpus_${program}_O2 PROPERTIES COST 100)
    cgen_add_test(corpus_${program}_jit LABELS corpus
                  COMMAND ${corpus} jit ${program} SSA $<TARGET_FILE:cgen-llc>)
endforeach()

# On other targets, every run takes one form at each level. A soak takes them all.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS targets.txt)
file(STRINGS targets.txt rows REGEX "^[a-z]")
foreach(row IN LISTS rows)
    string(REGEX MATCH "^([^ ]+) *[|]([^|]*)[|]([^|]*)" matched "${row}")
    set(target ${CMAKE_MATCH_1})
    separate_arguments(quick UNIX_COMMAND "${CMAKE_MATCH_2}")
    separate_arguments(slow UNIX_COMMAND "${CMAKE_MATCH_3}")
    string(REPLACE + [+] pattern ${target})
    file(STRINGS ../torture/targets.txt tools REGEX "^${pattern} ")
    string(REGEX MATCH "[|] *([^ ]+)" matched "${tools}")
    if(NOT CMAKE_MATCH_1 IN_LIST CGEN_ENABLED_TARGETS)
        continue()
    endif()
    foreach(program IN LISTS quick slow)
        foreach(run IN ITEMS plain-O0 O0-O0 SSA-O0 O2-O0 plain-O2 O0-O2 SSA-O2 O2-O2)
            string(REGEX MATCH "(.*)(-O.)" matched ${run})
            set(soak SOAK)
            if(program IN_LIST quick AND CMAKE_MATCH_1 STREQUAL SSA)
                set(soak "")
            endif()
            cgen_add_test(corpus_${target}_${program}_${run} ${soak} LABELS corpus
                          COMMAND ${corpus} --target=${target} test ${program} ${CMAKE_MATCH_1}
                                  $<TARGET_FILE:cgen-llc> --check ${CMAKE_MATCH_2})
        endforeach()
    endforeach()
endforeach()

# Through the targets c and llvm. Their compilers are slow, so only a small program runs every time.
set(through_c ${CMAKE_CURRENT_SOURCE_DIR}/through-c)
set(llc $<TARGET_FILE:cgen-llc> --check)
foreach(program IN LISTS programs)
    set(soak SOAK)
    if(program STREQUAL sorting)
        set(soak "")
    endif()
    cgen_add_test(corpus_llvm_${program} ${soak} LABELS corpus
                  COMMAND ${corpus} test ${program} SSA ${llc} -O2 --target=llvm)
    cgen_add_test(corpus_llvm_${program}_jit SOAK LABELS corpus
                  COMMAND ${corpus} jit ${program} plain ${llc} --target=llvm)
    if(c IN_LIST CGEN_ENABLED_TARGETS)
        cgen_add_test(corpus_c_${program} ${soak} LABELS corpus
                      COMMAND ${corpus} test ${program} O2 ${through_c} gcc,-O1 ${llc})
        cgen_add_test(corpus_c_${program}_ubsan ${soak} LABELS corpus
                      COMMAND ${corpus} test ${program} SSA ${through_c}
                              clang-22,-O0,-fsanitize=undefined ${llc})
    endif()
endforeach()

# The comparison itself can fail.
cgen_add_test(corpus_notices_wrong_output LABELS corpus COMMAND ${corpus} check xxhash echo)
set_tests_properties(corpus_notices_wrong_output PROPERTIES PASS_REGULAR_EXPRESSION "\n-XXH32 ")
