# libcgen. Its sources are compiled once, for every form of the library.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} lib/*.c)
set(target_sources ${sources})
list(FILTER sources EXCLUDE REGEX "^lib/targets/.*/")
list(FILTER target_sources INCLUDE REGEX "^lib/targets/.*/")
# That one is a library of its own: see llvm.cmake.
list(FILTER target_sources EXCLUDE REGEX "^lib/targets/llvm/")
list(TRANSFORM target_sources REPLACE "^lib/targets/([^/]*)/.*" "\\1" OUTPUT_VARIABLE known_targets)
list(REMOVE_DUPLICATES known_targets)

set(CGEN_ENABLED_TARGETS ${CGEN_TARGETS})
if(CGEN_TARGETS STREQUAL all)
    set(CGEN_ENABLED_TARGETS ${known_targets})
endif()
set(target_definitions "")
foreach(target IN LISTS CGEN_ENABLED_TARGETS)
    if(NOT target IN_LIST known_targets)
        message(FATAL_ERROR "CGEN_TARGETS: unknown target ${target}; known are ${known_targets}")
    endif()
    set(own_sources ${target_sources})
    list(FILTER own_sources INCLUDE REGEX "^lib/targets/${target}/")
    list(APPEND sources ${own_sources})
    string(TOUPPER CGEN_TARGET_${target} definition)
    list(APPEND target_definitions ${definition})
endforeach()

# What a plain compile for the host's JIT runs is linked first, so that it takes few page faults.
set(seldom
    eval/ image/ passes/.*/ "passes/(crew|emit|float|rewriter)" "driver/(parallel|replaceable)"
    "code/(elf|save)" "jit/(debugger|exception|perf|reservation)" support/soft_float
    "codegen/(allocate_global|check|coalesce|describe|dwarf|early|flow|homes|layout|liveness)"
    "ir/(api_atomics|api_system|meaning|print|verify)" "targets/.*/.*(atomic|locked|system|vector)")
foreach(target IN LISTS known_targets)
    if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^${target}")
        list(APPEND seldom targets/${target}/)
    endif()
endforeach()
list(JOIN seldom "|" seldom)
set(seldom_sources ${sources})
list(FILTER seldom_sources INCLUDE REGEX "^lib/(${seldom})")
list(FILTER sources EXCLUDE REGEX "^lib/(${seldom})")
list(APPEND sources ${seldom_sources})

add_library(cgen_objects OBJECT ${sources})
target_include_directories(cgen_objects PRIVATE include lib)
set_source_files_properties(lib/targets/registry.c PROPERTIES
                            COMPILE_DEFINITIONS "${target_definitions}")
# Backtraces must get through where the library calls generated code or is called by it, and not every
# compiler makes tables by default. On 32-bit Arm they would make the library depend on libgcc_s.
set(walked "jit/|driver/replaceable")
set(walked_sources ${sources})
list(FILTER walked_sources INCLUDE REGEX "^lib/(${walked})")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^arm")
    set_property(SOURCE ${walked_sources} APPEND PROPERTY COMPILE_OPTIONS -fasynchronous-unwind-tables)
endif()
# One section a function lets a static link drop what it does not use.
target_compile_options(cgen_objects PRIVATE -ffunction-sections -fdata-sections
                                            -fno-semantic-interposition)
# Whatever the surrounding build prefers: files reuse static names, and objcopy needs machine code.
target_compile_options(cgen_objects PRIVATE -fno-lto)
set_target_properties(cgen_objects PROPERTIES C_VISIBILITY_PRESET hidden UNITY_BUILD OFF
                      INTERPROCEDURAL_OPTIMIZATION OFF POSITION_INDEPENDENT_CODE ON)

add_library(cgen SHARED $<TARGET_OBJECTS:cgen_objects>)
add_library(cgen::cgen ALIAS cgen)
target_include_directories(cgen INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(cgen PRIVATE m)
set(version_script ${PROJECT_SOURCE_DIR}/cmake/cgen.map)
# Binding at load keeps the first compile quick, and makes the table of imports read-only.
target_link_options(cgen PRIVATE LINKER:--version-script=${version_script} LINKER:--gc-sections
                                 LINKER:-z,now)
set_target_properties(cgen PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                      LINK_DEPENDS ${version_script})

# The static library is one object whose internal symbols are local, so none can clash with a user's.
add_custom_command(OUTPUT cgen.o
    COMMAND ${CMAKE_LINKER} -r -o cgen-merged.o $<TARGET_OBJECTS:cgen_objects>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden cgen-merged.o cgen.o
    DEPENDS cgen_objects $<TARGET_OBJECTS:cgen_objects> COMMAND_EXPAND_LISTS VERBATIM)
add_library(cgen_static STATIC ${PROJECT_BINARY_DIR}/cgen.o)
add_library(cgen::cgen_static ALIAS cgen_static)
target_include_directories(cgen_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(cgen_static INTERFACE m)
set_target_properties(cgen_static PROPERTIES OUTPUT_NAME cgen LINKER_LANGUAGE C)

# For tests: an archive in which the internal symbols and headers are visible.
add_library(cgen_internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:cgen_objects>)
target_include_directories(cgen_internal INTERFACE include lib)
target_compile_definitions(cgen_internal INTERFACE ${target_definitions})
target_link_libraries(cgen_internal INTERFACE m)
target_link_options(cgen_internal INTERFACE LINKER:--gc-sections)
