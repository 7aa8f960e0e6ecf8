# The importer is a library of its own, which the benchmark links too.
add_library(cgen_llvm_import STATIC
    assembly.c calls.c constants.c data.c debug.c debug_types.c function.c globals.c hints.c
    importer.c instructions.c
    intrinsics.c intrinsics_float.c intrinsics_integer.c intrinsics_vector.c memory.c pointer_map.c
    signatures.c target.c types.c variadic.c)
target_include_directories(cgen_llvm_import INTERFACE .)
target_link_libraries(cgen_llvm_import PUBLIC cgen::cgen LLVM::C)
# Importing is mostly short calls into two shared libraries.
target_compile_options(cgen_llvm_import PRIVATE -fno-plt)

add_executable(cgen-llc files.c main.c options.c)
target_link_libraries(cgen-llc PRIVATE cgen_llvm_import cgen::cgen_llvm)
