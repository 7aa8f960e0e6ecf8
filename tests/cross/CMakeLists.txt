# libcgen itself on the other Linux machines. Each run builds the library again, so all are soaks.
if(NOT CGEN_TARGETS STREQUAL all)
    return()
endif()

foreach(triple IN ITEMS aarch64-linux-gnu arm-linux-gnueabihf riscv64-linux-gnu)
    string(REGEX MATCH "^[^-]+" machine ${triple})
    cgen_add_test(cross_${machine} SOAK LABELS cross
                  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cross ${triple} qemu-${machine}
                          $<TARGET_FILE:cgen-toy> ${CMAKE_CURRENT_BINARY_DIR}/${machine})
endforeach()
