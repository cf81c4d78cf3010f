# Turns Heddle specs into a library target. find_package(Heddle) loads this file; a project that checks in its generated
# sources can instead include() a copy of it, and then builds where Heddle is not installed.
#
#   heddle_add_library(<target> [STATIC|SHARED] SPECS <spec>...
#     [CUDA] [FORTRAN] [MPI] [CHECKED] [SERIAL]
#     [RUNTIME <target>]      share the runtime of another such library
#     [OUTPUT_DIR <dir>]      where the sources go; by default in the build tree
#     [OPTIONS <option>...])  for `heddle gen`
#
# Specs are generated at configure time, and a change to one makes the build configure again.
cmake_policy(PUSH)
cmake_policy(VERSION 3.18...3.25)

# The kernels are C, also in a Fortran or C++ project. CMake cannot enable a language from within a function.
if(NOT CMAKE_C_COMPILER_LOADED)
  enable_language(C)
endif()

find_program(HEDDLE_EXECUTABLE heddle HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" DOC "The heddle command")

# Brings `folder` up to date, and has the build watch every spec that was read.
function(_heddle_generate target folder)
  set(depfile "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.heddle.d")
  execute_process(
    COMMAND "${HEDDLE_EXECUTABLE}" gen ${ARGN} -o "${folder}" --prune --depfile "${depfile}" --depfile-target specs
    RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "heddle could not generate ${target} (${status})")
  endif()
  file(STRINGS "${depfile}" rules REGEX ":$" ENCODING UTF-8)
  foreach(rule IN LISTS rules)
    string(REGEX REPLACE ":$" "" spec "${rule}")
    string(REGEX REPLACE "\\\\([ #:])" "\\1" spec "${spec}")
    string(REPLACE "$$" "$" spec "${spec}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${spec}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${HEDDLE_EXECUTABLE}")
endfunction()

function(_heddle_need_language language target)
  get_property(enabled GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT language IN_LIST enabled)
    message(FATAL_ERROR "heddle_add_library(${target}) needs ${language} among the LANGUAGES of project()")
  endif()
endfunction()

function(heddle_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED;CUDA;FORTRAN;MPI;CHECKED;SERIAL" "RUNTIME;OUTPUT_DIR"
    "SPECS;OPTIONS")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SPECS)
    message(FATAL_ERROR "write heddle_add_library(${target} SPECS <spec>...); unknown: '${arg_UNPARSED_ARGUMENTS}'")
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}_generated")
  if(arg_OUTPUT_DIR)
    get_filename_component(folder "${arg_OUTPUT_DIR}" ABSOLUTE)
  endif()

  string(REGEX REPLACE "([][*?])" "[\\1]" folder_pattern "${folder}")
  set(patterns "${folder_pattern}/*.c")
  if(arg_CUDA)
    _heddle_need_language(CUDA ${target})
    list(APPEND patterns "${folder_pattern}/*.cu")
  endif()
  if(arg_FORTRAN)
    _heddle_need_language(Fortran ${target})
    list(APPEND patterns "${folder_pattern}/*.f90")
    list(APPEND arg_OPTIONS --fortran)
  endif()
  if(arg_RUNTIME)
    list(APPEND arg_OPTIONS --no-runtime)
  endif()

  if(HEDDLE_EXECUTABLE)
    set(specs "")
    foreach(spec IN LISTS arg_SPECS)
      get_filename_component(spec "${spec}" ABSOLUTE)
      list(APPEND specs "${spec}")
    endforeach()
    _heddle_generate(${target} "${folder}" ${specs} ${arg_OPTIONS})
  else()
    message(STATUS "No heddle: building ${target} from ${folder} as it is")
  endif()
  file(GLOB sources ${patterns})
  if(NOT sources)
    message(FATAL_ERROR "${folder} has no sources, and there is no heddle to generate them")
  endif()

  if(arg_SHARED)
    add_library(${target} SHARED ${sources})
  elseif(arg_STATIC)
    add_library(${target} STATIC ${sources})
  else()
    add_library(${target} ${sources})
  endif()
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  # With no build type, CMake would not optimise at all.
  target_compile_options(${target} PRIVATE "$<$<CONFIG:>:-O2>")
  find_package(Threads REQUIRED)
  target_link_libraries(${target} PUBLIC m ${arg_RUNTIME} PRIVATE Threads::Threads)

  if(NOT arg_SERIAL)
    find_package(OpenMP COMPONENTS C)
    if(OpenMP_C_FOUND)
      target_link_libraries(${target} PRIVATE OpenMP::OpenMP_C)
    endif()
  endif()
  if(arg_CUDA)
    target_compile_definitions(${target} PUBLIC HD_CUDA)
    target_compile_features(${target} PRIVATE cuda_std_17)
  endif()
  if(arg_CHECKED)
    target_compile_definitions(${target} PUBLIC HD_CHECKED)
  endif()
  if(arg_MPI)
    find_package(MPI REQUIRED COMPONENTS C)
    target_compile_definitions(${target} PUBLIC HD_MPI)
    target_link_libraries(${target} PUBLIC MPI::MPI_C)
  endif()
  if(arg_FORTRAN)
    set(modules "${CMAKE_CURRENT_BINARY_DIR}/${target}_modules")
    set_target_properties(${target} PROPERTIES Fortran_MODULE_DIRECTORY "${modules}")
    target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${modules}>")
  endif()
endfunction()

cmake_policy(POP)
