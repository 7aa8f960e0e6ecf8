foreach(name IN ITEMS programs errors driver)
    cgen_add_test_program(toy_${name} ${name}.c)
    target_compile_definitions(toy_${name} PRIVATE TOY="'$<TARGET_FILE:cgen-toy>'")
    add_dependencies(toy_${name} cgen-toy)
    cgen_add_test(toy_${name} LABELS example COMMAND toy_${name})
endforeach()

# The targets' tools take most of the time, and gain nothing from a sanitized build.
target_link_libraries(toy_programs PRIVATE cgen_rig)
cgen_add_test(toy_targets LABELS toy COMMAND toy_programs *)
