# A user's project. It fetches cgen from the git repository CGEN_URL if that is set, and else finds
# the installed package. The tests copy it, with examples/api_example.c, out of the checkout.
cmake_minimum_required(VERSION 3.20)
project(consumer C)
enable_testing()

if(CGEN_URL)
    include(FetchContent)
    FetchContent_Declare(cgen GIT_REPOSITORY ${CGEN_URL} GIT_TAG main)
    FetchContent_MakeAvailable(cgen)
else()
    find_package(cgen 0.1 REQUIRED)
endif()

foreach(library IN ITEMS cgen cgen_static)
    add_executable(with_${library} api_example.c)
    target_link_libraries(with_${library} PRIVATE cgen::${library})
endforeach()
if(LLVM_EXAMPLE)
    find_package(cgen REQUIRED COMPONENTS llvm)
    add_executable(with_cgen_llvm ${LLVM_EXAMPLE})
    target_link_libraries(with_cgen_llvm PRIVATE cgen::cgen_llvm)
endif()
