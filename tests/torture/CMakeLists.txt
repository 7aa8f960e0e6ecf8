# GCC's torture tests, for each row of targets.txt that is compiled in: a sample, and all as a soak.
if(NOT TARGET cgen-llc)
    return()
endif()

set(levels 0 2)
set(torture ${CMAKE_CURRENT_SOURCE_DIR}/torture)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS targets.txt)
file(STRINGS targets.txt rows REGEX "^[a-z]")

foreach(row IN LISTS rows)
    string(REGEX MATCH "^([^ ]+) *[|] *([^ ]+)" matched "${row}")
    set(target ${CMAKE_MATCH_1})
    if(NOT CMAKE_MATCH_2 IN_LIST CGEN_ENABLED_TARGETS)
        continue()
    endif()
    # These differ from another row only in their atomics and a few instructions.
    set(soak "")
    if(target MATCHES "^esp32[cs]3$")
        set(soak SOAK)
    endif()
    set(stride 251)
    if(target STREQUAL x86_64-linux)
        set(stride 101)
    endif()
    foreach(level IN LISTS levels)
        set(command ${torture} --target=${target} --level=${level})
        # The stride shares no factor with the number of forms, so the sample has each of them.
        cgen_add_test(torture_${target}_O${level}_sample ${soak} LABELS torture
                      COMMAND ${command} --every=${stride} --jobs=1 $<TARGET_FILE:cgen-llc>)
        cgen_add_test(torture_${target}_O${level} SOAK LABELS torture
                      COMMAND ${command} "--forms=O0 SSA O2 O3" $<TARGET_FILE:cgen-llc>)
        # About one in ten of csmith's programs never ends, and is left out.
        set(programs 240)
        if(target STREQUAL x86_64-linux)
            set(programs 2300)
        endif()
        cgen_add_test(csmith_${target}_O${level} SOAK LABELS torture
                      COMMAND ${command} --csmith=${programs} "--forms=O0 SSA O2"
                              $<TARGET_FILE:cgen-llc>)
    endforeach()
endforeach()

cgen_add_test(csmith_sample LABELS torture
              COMMAND ${torture} --level=2 --csmith=2 "--forms=O0 SSA O2" --jobs=1
                      $<TARGET_FILE:cgen-llc>)

# The run can fail: this compiler makes no object.
find_program(FALSE_PROGRAM false REQUIRED)
cgen_add_test(torture_notices_failure LABELS torture
              COMMAND ${torture} --forms=O0 ${FALSE_PROGRAM} 20000112-1)
set_tests_properties(torture_notices_failure PROPERTIES
                     PASS_REGULAR_EXPRESSION "FAILED 20000112-1 O0")
