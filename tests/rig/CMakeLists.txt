# Link cgen_rig, and include "rig/rig.h". program/ is compiled by each row's own commands.
add_library(cgen_rig STATIC rig.c rows.c simulate.c program/race.c)
target_link_libraries(cgen_rig PUBLIC cgen_test_support)
foreach(target IN LISTS CGEN_ENABLED_TARGETS)
    string(TOUPPER ${target} name)
    target_compile_definitions(cgen_rig PRIVATE CGEN_TARGET_${name})
endforeach()

cgen_add_test_program(rig_cases cases.c)
target_link_libraries(rig_cases PRIVATE cgen_rig)
cgen_add_test(rig_cases LABELS execution COMMAND rig_cases)
