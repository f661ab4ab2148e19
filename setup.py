"""Build the kernels once for each vector target. The metadata is in pyproject.toml."""

import os
import sys
import sysconfig
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

SOURCES = Path("src_pyx")
GENERATED = Path(os.environ.get("FASTKMEANS_BUILD_DIR", "build")) / "generated"
SANITIZE = bool(os.environ.get("FASTKMEANS_SANITIZE"))
ON_X86 = sysconfig.get_platform().endswith(("x86_64", "amd64"))

AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, *(f"-mavx512{part}" for part in ("f", "bw", "dq", "vl", "vnni"))]
TARGET_FLAGS = {
    "baseline": ["-DVECTOR_BYTES=16"],
    "avx2": ["-DVECTOR_BYTES=32", *AVX2],
    "avx512": ["-DVECTOR_BYTES=64", *AVX512],
    # For tests alone: AVX-512's width from portable primitives, so that any CPU can run it.
    "portable512": ["-DVECTOR_BYTES=64", "-Wno-psabi"],
}
SHIPPED_TARGETS = ["baseline", "avx2", "avx512"] if ON_X86 else ["baseline"]

FLAGS = [
    "-std=c++17",
    "-O3",  # below this, gcc does not unroll the register tiles
    "-ffp-contract=fast",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-fno-tree-slp-vectorize",  # it packs scalar bookkeeping into vectors, which only stalls
    "-g0",
    # Register tiles are specialised by inlining them with constant arguments.
    "-DCYTHON_INLINE=inline __attribute__((always_inline))",
]
SANITIZER_FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O1", "-g1"]


def kernels(target: str) -> Extension:
    """The one source, under the target's own module name."""
    stub = GENERATED / f"{target}.pyx"
    if not stub.exists():
        stub.parent.mkdir(parents=True, exist_ok=True)
        stub.write_text('include "kernels.pyx"\n')
    checks = SANITIZER_FLAGS if SANITIZE else []
    return Extension(
        f"fastkmeans._kernels.{target}",
        [str(stub)],
        language="c++",
        include_dirs=[str(SOURCES)],
        depends=[str(path) for path in SOURCES.iterdir()],
        extra_compile_args=[*FLAGS, *TARGET_FLAGS[target], *checks],
        extra_link_args=list(checks),
    )


class BuildKernels(build_ext):
    def build_extensions(self) -> None:
        self.parallel = self.parallel or os.cpu_count()
        openmp = ["-fopenmp"] if self.has_openmp() else []
        for extension in self.extensions:
            if extension.language == "c++":
                extension.extra_compile_args += openmp
                extension.extra_link_args += openmp
        super().build_extensions()

    def has_openmp(self) -> bool:
        # On macOS a second OpenMP runtime beside scikit-learn's crashes, so it is opt-in there.
        default = "0" if sys.platform == "darwin" else "1"
        if os.environ.get("FASTKMEANS_OPENMP", default) == "0":
            return False
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder) / "probe.c"
            probe.write_text("#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }")
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=["-fopenmp"])
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=["-fopenmp"])
            except (CompileError, LinkError):
                self.warn("the compiler has no OpenMP: fastkmeans will run on one thread")
                return False
        return True


if __name__ == "__main__":
    targets = os.environ.get("FASTKMEANS_TARGETS", "").split() or SHIPPED_TARGETS
    cpu = Extension("fastkmeans._kernels.cpu", [str(SOURCES / "cpu.pyx")])
    setup(
        cmdclass={"build_ext": BuildKernels},
        ext_modules=cythonize(
            [cpu, *map(kernels, targets)],
            build_dir=str(GENERATED),
            include_path=[str(SOURCES)],
            compiler_directives={
                "language_level": 3,
                "auto_pickle": False,
                "binding": False,
                "boundscheck": SANITIZE,
                "cdivision": True,
                "initializedcheck": SANITIZE,
                "wraparound": False,
            },
        ),
    )
