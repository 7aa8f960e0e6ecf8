# What `cmake --install` installs. Installed files find each other by relative paths, so the
# prefix can be chosen at that time, and the tree can be moved afterwards.
include(CMakePackageConfigHelpers)

install(TARGETS cgen cgen_static EXPORT cgen INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/cgen TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/cgen)
install(EXPORT cgen NAMESPACE cgen:: FILE cgen-config.cmake DESTINATION ${package})
write_basic_package_version_file(cgen-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cgen-config-version.cmake DESTINATION ${package})

file(RELATIVE_PATH prefix_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" prefix_from_pc ${prefix_from_pc})
file(RELATIVE_PATH include_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cgen.pc.in cgen.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cgen.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
foreach(program IN ITEMS cgen-llc cgen-toy)
    if(TARGET ${program})
        set_target_properties(${program} PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin}
                                                    INSTALL_RPATH_USE_LINK_PATH ON)
        install(TARGETS ${program})
    endif()
endforeach()
