local project = require("tests.projects.project")
local contains = require("tests.gen.scratch").contains

local with_cmake = project.needing("cmake", it, pending)

-- The project in a folder with a space in its name, beside an installation, with no other heddle to find.
local function app()
  local scratch = project.copy "tests/projects/app"
  scratch:ok(([[
    mkdir 'my app'; mv *.* 'my app'
    make -s -C %s install PREFIX="$PWD/prefix"
    rm ../bin/heddle
  ]]):format(project.checkout))
  return scratch
end

describe("the CMake package", function()
  with_cmake("builds libraries from specs, follows changes, and builds their output with no Heddle", function()
    local scratch <close> = app()
    assert.equal("20 in 2 launches\n", scratch:ok [[
      cmake -S 'my app' -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" -DCMAKE_BUILD_TYPE=Debug >log
      cmake --build build -j2 >log; build/app
    ]])
    assert.equal("kernels.c.o\n30 in 2 launches\n", scratch:ok [[
      sed -i s/2/3/ 'my app/common.lua'
      cmake --build build -j2 >log; grep Building log | sed 's|.*/||'; build/app
    ]])
    contains(scratch:ok "echo nonsense >'my app/kernels.schedule'; ! cmake --build build", "kernels.schedule:1:")
    assert.equal("30 in 2 launches\n", scratch:ok [[
      rm 'my app/kernels.schedule'
      (cd 'my app'; sed -i -e '1r common.lua' -e 1d kernels.lua; rm common.lua)
      cmake --build build -j2 >log; build/app
    ]])
    assert.equal("30 in 2 launches\n", scratch:ok [[
      cp "$(prefix/bin/heddle where cmake)/HeddleConfig.cmake" 'my app'
      rm -r prefix build 'my app'/*.lua
      cmake -S 'my app' -B build -DBUILD_SHARED_LIBS=ON -DCMAKE_BUILD_TYPE=Debug -DHEDDLE_EXECUTABLE=OFF >log
      cmake --build build -j2 >log; build/app
    ]])
  end)

  with_cmake("shows a fault in a spec", function()
    local scratch <close> = app()
    local status, output = scratch:run [[
      echo 'kernl "k" {}' >>'my app/kernels.lua'
      cmake -S 'my app' -B build -DCMAKE_PREFIX_PATH="$PWD/prefix"
    ]]
    assert.equal(1, status)
    contains(output, "kernels.lua:4:1: error:")
  end)

  project.needing("mpiexec", with_cmake, pending)("builds serial, checked, with MPI and -ffast-math", function()
    local scratch <close> = project.copy "specs/heat_mpi"
    scratch:write("CMakeLists.txt", [[
      cmake_minimum_required(VERSION 3.18)
      project(heat C)
      find_package(Heddle REQUIRED)
      heddle_add_library(kernels MPI SERIAL CHECKED SPECS heat_mpi.lua)
      target_compile_options(kernels PRIVATE -ffast-math)
      add_executable(heat main.c)
      target_link_libraries(heat kernels)
    ]])
    contains(scratch:ok [[
      cmake -B build -DHeddle_DIR="$(heddle where cmake)" -DCMAKE_BUILD_TYPE=Debug >log
      cmake --build build -j2 >log; mpiexec -n 2 build/heat 8 2 heat.npy
    ]], "2 processes on cpu")
    scratch:ok "touch build/*/heat_mpi.c; cmake --build build -v | grep -e ' -ffast-math .*-fno-fast-math'"
  end)

  project.needing("nvcc", with_cmake, pending)("builds the CUDA for the GPU that is present, or as told", function()
    local scratch <close> = app()
    scratch:write("../bin/nvidia-smi", "#!/bin/sh\ncat \"$0.txt\"\n")
    scratch:ok "chmod +x ../bin/nvidia-smi"
    local function architectures(options)
      return scratch:ok(([[
        cmake -S 'my app' -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" -DWITH=CUDA %s >log
        grep -ohE 'sm_[0-9]+' build/CMakeFiles/{kernels,extra}.dir/flags.make | xargs
      ]]):format(options))
    end
    assert.equal("sm_75 sm_75\n", architectures "")
    scratch:write("../bin/nvidia-smi.txt", "8.6\n8.6\n6.1\n")
    assert.equal("sm_86 sm_86\n", architectures "")
    assert.equal("sm_75 sm_75\n", architectures "-DCMAKE_CUDA_ARCHITECTURES=75")
    assert.equal("20 in 2 launches\n", scratch:ok [[
      cmake -S 'my app' -B build -DCMAKE_PREFIX_PATH="$PWD/prefix" -DWITH=CUDA -DCMAKE_CUDA_ARCHITECTURES=90 >log
      cmake --build build -j2 >log; build/app
    ]])
    contains(scratch:read "log", "extra_cuda.cu.o")
    contains(scratch:ok [[
      sed -i 's/(kernels ${WITH}/(kernels/; s/(extra/& CUDA/' 'my app/CMakeLists.txt'; ! cmake --build build
    ]], "has CUDA, so its RUNTIME kernels needs it")
  end)
end)
