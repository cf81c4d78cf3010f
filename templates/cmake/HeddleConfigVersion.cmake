# A version of Heddle serves projects that ask for it or for an earlier one.

# This folder is templates/cmake, and an installation has a copy of it one level up.
set(runtime "${CMAKE_CURRENT_LIST_DIR}/../runtime")
if(NOT EXISTS "${runtime}")
  set(runtime "${CMAKE_CURRENT_LIST_DIR}/../../runtime")
endif()
file(READ "${runtime}/core/hd_version.h" header)
string(REGEX REPLACE ".*MAJOR ([0-9]+).*MINOR ([0-9]+).*PATCH ([0-9]+).*" "\\1.\\2.\\3" PACKAGE_VERSION "${header}")

if(NOT PACKAGE_FIND_VERSION VERSION_GREATER PACKAGE_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
endif()
if(PACKAGE_FIND_VERSION VERSION_EQUAL PACKAGE_VERSION)
  set(PACKAGE_VERSION_EXACT TRUE)
endif()
