# The prelude is compiled into the program, as a list of bytes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS prelude.toy)
file(READ prelude.toy prelude HEX)
string(REGEX REPLACE "(..)" "0x\\1," prelude "${prelude}")
file(CONFIGURE OUTPUT prelude.inc CONTENT "${prelude}\n")

# The tests also link the front end, without the driver.
add_library(toy_front_end OBJECT
    builtins.c check_expression.c check_statement.c check_type.c compiler.c debug.c evaluate.c
    generate_expression.c generate_statement.c lexer.c literals.c operators.c parser.c print.c
    program.c types.c)
target_include_directories(toy_front_end PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(toy_front_end PRIVATE cgen::cgen)
add_executable(cgen-toy main.c bare.c)
target_link_libraries(cgen-toy PRIVATE toy_front_end cgen::cgen)

# The target llvm is loaded when it is asked for, from beside libcgen.
target_link_libraries(cgen-toy PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(cgen-toy PRIVATE LLVM_LIBRARY="libcgen-llvm.so.${PROJECT_VERSION_MAJOR}")
if(TARGET cgen_llvm)
    add_dependencies(cgen-toy cgen_llvm)
endif()
if(CGEN_SANITIZE)
    # A sanitizer calls dlopen() itself, and so sees only the older kind of search path.
    target_link_options(cgen-toy PRIVATE LINKER:--disable-new-dtags)
endif()
