cmake_minimum_required(VERSION 3.18)
project(app LANGUAGES C ${WITH})

if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/HeddleConfig.cmake")
  include(HeddleConfig.cmake)
else()
  find_package(Heddle 0.1 REQUIRED)
endif()
heddle_add_library(kernels ${WITH} SPECS kernels.lua OUTPUT_DIR generated/kernels)
heddle_add_library(extra FOR avx2 SPECS extra.lua OUTPUT_DIR generated/extra RUNTIME kernels)

add_executable(app app.c)
target_link_libraries(app PRIVATE extra)
