# What `cmake --install` installs. Installed files find each other by relative paths, so the
# prefix can be chosen at that time, and the tree can be moved afterwards.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# What needs LLVM is in the component llvm, and all the rest in this one.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME cgen)

install(TARGETS cgen cgen_static EXPORT cgen INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/cgen TYPE INCLUDE)
install(FILES LICENSE README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/cgen)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/cgen)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/cgen)
install(EXPORT cgen NAMESPACE cgen:: FILE cgen-targets.cmake DESTINATION ${package})
install(FILES cmake/cgen-config.cmake DESTINATION ${package})
write_basic_package_version_file(cgen-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cgen-config-version.cmake DESTINATION ${package})

file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" prefix_from_pc ${prefix_from_pc})
file(RELATIVE_PATH include_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cgen.pc.in cgen.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cgen.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET cgen_llvm)
    set_target_properties(cgen_llvm PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS cgen_llvm EXPORT cgen_llvm COMPONENT llvm)
    install(EXPORT cgen_llvm NAMESPACE cgen:: FILE cgen-llvm-targets.cmake DESTINATION ${package}
            COMPONENT llvm)
    install(FILES include/cgen-llvm.h TYPE INCLUDE COMPONENT llvm)
    configure_file(cgen-llvm.pc.in cgen-llvm.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/cgen-llvm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
            COMPONENT llvm)
endif()

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(programs cgen-toy cgen-llc)
set(components cgen llvm)
foreach(program component IN ZIP_LISTS programs components)
    if(TARGET ${program})
        set_target_properties(${program} PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin}
                                                    INSTALL_RPATH_USE_LINK_PATH ON)
        install(TARGETS ${program} COMPONENT ${component})
    endif()
endforeach()
