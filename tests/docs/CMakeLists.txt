cgen_add_test_program(docs_examples examples.c)
target_compile_definitions(docs_examples PRIVATE
    CGEN_TOY="$<TARGET_FILE:cgen-toy>" LIBRARY_DIR="$<TARGET_FILE_DIR:cgen>")
add_dependencies(docs_examples cgen-toy)
cgen_add_test(docs_toy_lang LABELS example COMMAND docs_examples toy-lang.md)

# A sanitized library needs the sanitizers' run time, which the pages' commands do not link.
if(NOT CGEN_SANITIZE)
    foreach(page IN ITEMS tutorial ir jit debugging)
        cgen_add_test(docs_${page} LABELS docs COMMAND docs_examples ${page}.md)
    endforeach()
    cgen_add_test(docs_readme LABELS docs COMMAND docs_examples ../README.md)
endif()

foreach(page IN ITEMS evaluator objects targets)
    cgen_add_test(docs_${page} LABELS docs COMMAND docs_examples ${page}.md fragments)
endforeach()

cgen_add_test_program(docs_reference reference.c)
cgen_add_test(docs_reference LABELS docs COMMAND docs_reference)
