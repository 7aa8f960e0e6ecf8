# Each NAME.c here is the program example_NAME, and a test that passes if it exits with 0.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    add_executable(example_${name} ${source})
    target_link_libraries(example_${name} PRIVATE cgen::cgen)
    cgen_add_test(example_${name} LABELS example COMMAND example_${name})
endforeach()
target_link_libraries(example_tiers PRIVATE -pthread)

# Python cannot load a library that needs a sanitizer's run-time.
if(NOT CGEN_SANITIZE)
    cgen_add_test(example_bindings LABELS example
        COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/bindings.py $<TARGET_FILE:cgen>)
endif()

if(CGEN_LLVM)
    cgen_add_folders()
else()
    cgen_add_folders(llvm_import)
endif()
