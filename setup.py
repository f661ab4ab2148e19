"""Build the kernels once for each vector target. The metadata is in pyproject.toml.

docs/installing.md lists the FASTKMEANS_* variables that steer a build.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
import zlib
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError, OptionError

SOURCES = Path("src_pyx")
PACKAGE = "fastkmeans._kernels"
PLATFORM = sysconfig.get_platform()  # the one built for, also when cross-compiling
MACOS, WINDOWS = PLATFORM.startswith("macosx"), PLATFORM.startswith("win")
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
SANITIZE = os.environ.get("FASTKMEANS_SANITIZE") == "1"
ABI3 = os.environ.get("FASTKMEANS_ABI3") == "1" and not FREE_THREADED
# Outside Linux, a second OpenMP runtime beside scikit-learn's or PyTorch's can crash the process.
OPENMP = PLATFORM.startswith("linux") and os.environ.get("FASTKMEANS_OPENMP") != "0"

DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "binding": False,
    "boundscheck": SANITIZE,
    "cdivision": True,
    "freethreading_compatible": True,
    "initializedcheck": SANITIZE,
    "wraparound": False,
}
# Cython does not notice a changed directive, so each set of them has a folder.
GENERATED = Path("build", f"cython-{zlib.crc32(repr(DIRECTIVES).encode()):08x}")

AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, *(f"-mavx512{part}" for part in ("f", "bw", "dq", "vl", "vnni"))]
TARGET_FLAGS = {
    "baseline": ["-DVECTOR_BYTES=16"],
    "avx2": ["-DVECTOR_BYTES=32", *AVX2],
    "avx512": ["-DVECTOR_BYTES=64", *AVX512],
    "dotprod": ["-DVECTOR_BYTES=16", "-march=armv8.2-a+dotprod"],
    # For tests alone: AVX-512's width from portable primitives, so that any CPU can run it.
    "portable512": ["-DVECTOR_BYTES=64"],
}

# In gcc's spelling, which clang shares.
FLAGS = [
    # Both fuse multiplies and adds by default. Under -ffp-contract=fast, clang would choose anew in
    # each copy of a microkernel, and a distance's last bit would depend on the row's place.
    "-std=gnu++17",
    "-O3",  # below this, gcc does not unroll the register tiles
    "-fno-fast-math",  # whatever CFLAGS says: the error bounds and the search for NaN need IEEE
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-fno-tree-slp-vectorize",  # it packs scalar bookkeeping into vectors, which only stalls
    "-fwrapv",  # Python's own flags have it on some platforms only
    "-g0",
    "-Wno-psabi",  # no vector crosses a library's boundary
    "-Wno-unused-function",  # Cython writes helpers that it may not call
    # Register tiles are specialised by inlining them with constant arguments.
    "-DCYTHON_INLINE=inline __attribute__((always_inline))",
]
SANITIZER_FLAGS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O1", "-g1"]


def shipped_targets() -> list[str]:
    machines = (MACOS and os.environ.get("ARCHFLAGS")) or PLATFORM
    if any(name in machines for name in ("x86_64", "amd64", "universal2")):
        return ["baseline", "avx2", "avx512"]
    # Every Arm Mac has dot products, so there they are in the baseline.
    return ["baseline", "dotprod"] if PLATFORM == "linux-aarch64" else ["baseline"]


def chosen_targets() -> list[str]:
    names = os.environ.get("FASTKMEANS_TARGETS", "").split()
    return [*shipped_targets(), "portable512"] if names == ["all"] else names or shipped_targets()


def module(name: str, source: Path, *flags: str) -> Extension:
    linked_too = list(SANITIZER_FLAGS) if SANITIZE else []
    if MACOS and "-mavx2" in flags:
        linked_too += ["-arch", "x86_64"]  # in place of a universal2 Python's two
    return Extension(
        f"{PACKAGE}.{name}",
        [str(source)],
        language="c++",
        include_dirs=[str(SOURCES)],
        depends=list(map(str, SOURCES.glob("*.h"))),
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if ABI3 else [],
        py_limited_api=ABI3,
        extra_compile_args=[*FLAGS, *flags, *linked_too],
        extra_link_args=linked_too,
    )


def kernels(target: str) -> Extension:
    """The one source, under the target's own module name."""
    if target not in TARGET_FLAGS:
        raise OptionError(f"FASTKMEANS_TARGETS has {target!r}, not one of {list(TARGET_FLAGS)}")
    stub = GENERATED / f"{target}.pyx"
    if not stub.exists():
        stub.parent.mkdir(parents=True, exist_ok=True)
        stub.write_text('include "kernels.pyx"\n')
    return module(target, stub, *TARGET_FLAGS[target])


class BuildKernels(build_ext):
    command_name = "build_ext"  # under which it finds its options

    def run(self) -> None:
        self.parallel = self.parallel or os.cpu_count()
        if self.editable_mode or not self.inplace:  # --inplace adds to what is there
            self.remove_other_modules()
        super().run()

    def remove_other_modules(self) -> None:
        """What an earlier build left would be imported, or packed into the wheel."""
        ours = [Path(self.get_ext_fullpath(extension.name)) for extension in self.extensions]
        for path in set(ours[0].parent.glob("*.*")).difference(ours):
            if "".join(path.suffixes) in EXTENSION_SUFFIXES:
                path.unlink()

    def build_extensions(self) -> None:
        if OPENMP and self.has_openmp():
            launcher = self.ext_map[f"{PACKAGE}.launcher"]
            launcher.extra_compile_args.append("-fopenmp")
            launcher.extra_link_args.append("-fopenmp")
        super().build_extensions()

    def build_extension(self, extension: Extension) -> None:
        output = Path(self.get_ext_fullpath(extension.name))
        output.parent.mkdir(parents=True, exist_ok=True)
        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        if WINDOWS:
            self.build_with_zig(extension, output)
        else:
            self.remove_if_settings_changed(extension, output)
            super().build_extension(extension)

    def remove_if_settings_changed(self, extension: Extension, output: Path) -> None:
        """setuptools notices only changed files."""
        commands = self.compiler.compiler_so_cxx, self.compiler.linker_so_cxx
        settings = repr((commands, os.environ.get("ARCHFLAGS"), extension.extra_compile_args))
        record = Path(self.build_temp, f"{output.name}.settings")
        if not record.exists() or record.read_bytes() != settings.encode():
            output.unlink(missing_ok=True)
            record.write_bytes(settings.encode())

    def build_with_zig(self, extension: Extension, output: Path) -> None:
        """MSVC lacks vector extensions. zig is a clang that pip installs, with its own cache."""
        machine = "aarch64" if PLATFORM == "win-arm64" else "x86_64"
        version = "3" if ABI3 else f"3{sys.version_info.minor}{'t' * FREE_THREADED}"
        macros = [("MS_WIN64", 1), *self.compiler.macros, *extension.define_macros]
        command = [
            *(sys.executable, "-m", "ziglang", "c++", f"--target={machine}-windows-gnu"),
            *(f"-D{name}={value}" for name, value in macros),
            *(f"-I{folder}" for folder in [*extension.include_dirs, *self.include_dirs]),
            *(f"-L{folder}" for folder in self.library_dirs if os.path.isdir(folder)),
            *extension.extra_compile_args,
            *extension.sources,
            *("-shared", "-s", f"-lpython{version}", "-o", output),
            f"-Wl,--out-implib,{Path(self.build_temp, output.name)}.lib",  # or it joins the wheel
        ]
        subprocess.run(command, check=True)

    def has_openmp(self) -> bool:
        flags = ["-fopenmp"]
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder) / "probe.c"
            probe.write_text("#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }")
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=flags)
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=flags)
            except (CompileError, LinkError):
                if "FASTKMEANS_OPENMP" in os.environ:
                    raise
                self.warn("the compiler has no OpenMP: fastkmeans will use plain threads")
                return False
        return True


if __name__ == "__main__":
    setup(
        cmdclass={"build_ext": BuildKernels},
        options={"bdist_wheel": {"py_limited_api": "cp311"}} if ABI3 else {},
        ext_modules=cythonize(
            [
                *map(kernels, chosen_targets()),
                *(module(name, SOURCES / f"{name}.pyx") for name in ("cpu", "launcher")),
            ],
            build_dir=str(GENERATED),
            include_path=[str(SOURCES), "."],
            compiler_directives=DIRECTIVES,
            nthreads=os.cpu_count() if sys.platform == "linux" else 0,  # elsewhere it must spawn
        ),
    )
