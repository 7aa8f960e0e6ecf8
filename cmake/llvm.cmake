# LLVM 22, for cgen-llc, tests and the benchmark; libcgen never links it.
# Defines the target LLVM::C (the C API) and LLVM_TOOLS, the folder of clang, opt and the rest.

find_program(LLVM_CONFIG llvm-config-22 REQUIRED)
foreach(folder IN ITEMS includedir libdir bindir)
    execute_process(COMMAND ${LLVM_CONFIG} --${folder} OUTPUT_VARIABLE llvm_${folder}
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
set(LLVM_TOOLS ${llvm_bindir})

add_library(LLVM::C SHARED IMPORTED)
set_target_properties(LLVM::C PROPERTIES IMPORTED_LOCATION ${llvm_libdir}/libLLVM.so
                                         INTERFACE_INCLUDE_DIRECTORIES ${llvm_includedir})

# libcgen-llvm. It has a private copy of the few internals of libcgen that it calls.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/targets/llvm/*.c)
add_library(cgen_llvm SHARED ${sources})
add_library(cgen::cgen_llvm ALIAS cgen_llvm)
target_link_libraries(cgen_llvm PRIVATE cgen_internal $<BUILD_INTERFACE:LLVM::C> -pthread
                                INTERFACE cgen)
target_link_options(cgen_llvm PRIVATE LINKER:--exclude-libs,ALL
                                      LINKER:--version-script=${version_script})
set_target_properties(cgen_llvm PROPERTIES OUTPUT_NAME cgen-llvm C_VISIBILITY_PRESET hidden
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
