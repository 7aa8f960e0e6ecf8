# A user's project, built against the installed CMake package.
cmake_minimum_required(VERSION 3.20)
project(consumer C)
find_package(cgen 0.1 REQUIRED)

foreach(library IN ITEMS cgen cgen_static)
    add_executable(with_${library} ../../../examples/api_example.c)
    target_link_libraries(with_${library} PRIVATE cgen::${library})
endforeach()
