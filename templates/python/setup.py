"""Builds this folder's kernels as Python packages, on CPython's stable ABI, and with the GPU if there is an nvcc."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


def words(variable: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(variable, default))


def find_nvcc() -> str | None:
    if os.environ.get("HEDDLE_CUDA") == "0" or glob("*.cu") == ["hd_runtime_cuda.cu"]:
        return None
    if "NVCC" in os.environ:
        return os.environ["NVCC"] or None
    return shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")


def cuda_architecture() -> str:
    """The GPUs that are present; with none, the oldest that Heddle supports, whose PTX runs on later ones."""
    _, listing = subprocess.getstatusoutput("nvidia-smi -L")
    return os.environ.get("HEDDLE_CUDA_ARCH") or ("native" if listing.startswith("GPU") else "sm_75")


def cuda_libraries(nvcc: str) -> list[str]:
    plan = subprocess.run([nvcc, "--dryrun", "-E", "-x", "cu", os.devnull], capture_output=True, text=True, check=True)
    folders = shlex.split(" ".join(re.findall(r"^#\$ LIBRARIES=(.*)", plan.stderr, re.MULTILINE)))
    return [*folders, "-lcudart_static", "-lstdc++", "-ldl", "-lrt", "-Wl,--exclude-libs,ALL"]


NVCC = find_nvcc()
OPENMP = words("HEDDLE_OPENMP", "-fopenmp")
# Hidden symbols keep each package's kernels and runtime apart from any others in the process.
C_FLAGS = ["-std=c11", "-fvisibility=hidden", "-iquote.", *OPENMP, *(["-DHD_CUDA"] if NVCC else [])]
# These undo the flags that Python itself was built with, which come first.
C_FLAGS += ["-O2", "-g0", "-fno-wrapv", "-fstrict-overflow", *words("CFLAGS")]
# Kernels need IEEE arithmetic, and a module linked with -ffast-math would flush subnormals in the whole process.
IEEE = ["-ffp-contract=off", "-fno-fast-math"]
C_FLAGS += IEEE


class BuildKernels(build_ext):
    """Compiles the folder's C and CUDA once, on every core, for all of its packages."""

    def compile_c(self, source: str) -> str:
        objects: list[str] = self.compiler.compile([source], self.build_temp, extra_postargs=C_FLAGS)
        return objects[0]

    def compile_cuda(self, source: str) -> str:
        assert NVCC
        target = os.path.join(self.build_temp, source + ".o")
        flags = ["-O2", f"-arch={cuda_architecture()}", "-DHD_CUDA", "-I.", "-Xcompiler=-fPIC,-fvisibility=hidden"]
        flags += words("CPPFLAGS") + words("NVCCFLAGS") + ["--ftz=false", "--prec-div=true", "--prec-sqrt=true"]
        subprocess.run([NVCC, *flags, "-c", f"./{source}", "-o", target], check=True)
        return target

    def build_extensions(self) -> None:
        os.makedirs(os.path.join(self.build_temp, "python"), exist_ok=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [pool.submit(self.compile_cuda, source) for source in sorted(glob("*.cu")) if NVCC]
            jobs += [pool.submit(self.compile_c, source) for source in sorted(glob("*.c") + glob("python/*.c"))]
        libraries = ["-O2", *IEEE, *OPENMP, *words("LDLIBS"), "-pthread", "-lm"]
        libraries += cuda_libraries(NVCC) if NVCC else []
        for extension in self.extensions:
            extension.extra_objects = [job.result() for job in jobs]
            extension.extra_link_args = libraries
        super().build_extensions()


def extension_of(package: str) -> Extension:
    if package in sys.stdlib_module_names:
        sys.exit(f"error: Python's own module '{package}' would hide this package; rename the spec")
    return Extension(
        f"{package}._kernels",
        [f"python/{package}/kernels.c"],
        include_dirs=["python"],
        extra_compile_args=C_FLAGS,
        py_limited_api=True,
    )


packages = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
# A new build folder each time, so that nothing of an earlier spec or compiler is installed.
with tempfile.TemporaryDirectory() as build_folder:
    setup(
        ext_modules=[extension_of(package) for package in packages],
        cmdclass={"build_ext": BuildKernels},
        options={"build": {"build_base": build_folder}, "bdist_wheel": {"py_limited_api": "cp311"}},
    )
