# A newcomer's project. The programs are the examples, copied beside this file.
cmake_minimum_required(VERSION 3.16)
project(newcomer C CXX Fortran)
find_package(hem 1.0 REQUIRED)

add_executable(in_c jacobi.c)
add_executable(in_cplusplus hello.cpp)
add_executable(in_fortran jacobi.f90)
target_link_libraries(in_c hem::hem m)
target_link_libraries(in_cplusplus hem::hem)
target_link_libraries(in_fortran hem::fortran)
