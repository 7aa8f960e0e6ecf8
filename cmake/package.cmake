# What `cpack` makes: one tarball of everything, the Debian package cgen, which needs only the C
# library, and, if LLVM is built in, the package cgen-llvm.
set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version AND NOT CMAKE_CROSSCOMPILING)
    list(APPEND CPACK_GENERATOR DEB)
    execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE libc_version)
    string(REGEX MATCH "[0-9.]+" libc_version "${libc_version}")
endif()
set(CPACK_PACKAGE_FILE_NAME cgen-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}-linux)
set(CPACK_PACKAGE_CONTACT "The cgen authors" CACHE STRING "The maintainer of the packages")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES /[.]git/ /[.]cache/ /build/ /build-[a-z]*/)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
# This also makes the packages run ldconfig.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_DEBIAN_CGEN_PACKAGE_NAME cgen)
set(CPACK_DEBIAN_CGEN_DESCRIPTION "The libraries, their headers, and the example language cgen-toy.")
set(CPACK_DEBIAN_CGEN_PACKAGE_DEPENDS "libc6 (>= ${libc_version})")
set(CPACK_DEBIAN_LLVM_DESCRIPTION "The parts of cgen that need LLVM, such as cgen-llc.")
set(CPACK_DEBIAN_LLVM_PACKAGE_DEPENDS "cgen (= ${PROJECT_VERSION}), libllvm22")

include(CPack)
