# Link cgen_rig, and include "rig/rig.h". program/ is compiled by each row's own link command.
add_library(cgen_rig STATIC rig.c rows.c simulate.c)
target_link_libraries(cgen_rig PUBLIC cgen_test_support)
