# Each TARGET.c checks the encoders of lib/targets/TARGET against an outside assembler.
foreach(target IN LISTS CGEN_ENABLED_TARGETS)
    file(GLOB source CONFIGURE_DEPENDS ${target}.c)
    if(source AND CGEN_LLVM)
        cgen_add_test_program(encoders_${target} ${source} common/comparison.c)
        cgen_add_test(encoders_${target} LABELS encoders COMMAND encoders_${target})
    endif()
endforeach()
