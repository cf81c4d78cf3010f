# The compilers, and what this machine can run. CUDA is used where nvcc is found; NVCC= turns it off.

CFLAGS ?= -std=c11 -O2 -Wall -Wextra
NVCC ?= $(shell command -v nvcc || command -v /usr/local/cuda/bin/nvcc)
NVCC := $(NVCC)
HAS_GPU := $(shell nvidia-smi -L 2>/dev/null | grep -m 1 -o '^GPU')
CUDA_ARCH ?= $(if $(HAS_GPU),native,sm_90)
NVCCFLAGS ?= -O2 -arch=$(CUDA_ARCH) -DHD_CUDA -Xcompiler -fopenmp,-Wall,-Wextra

MACHINE := $(shell uname -m)
CPU_FEATURES := $(shell grep -m 1 '^flags' /proc/cpuinfo)
JOBS ?= $(shell nproc)
