"""Other projects find the SDK through CMake and pkg-config, in the build tree and once installed."""

import shlex

import pytest
from harness import BUILD, PROGRAMS, ROOT, execute

CONSUMER = ROOT / "tests" / "programs" / "clients" / "consumer"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An install that has been moved since."""
    folder = tmp_path_factory.mktemp("install")
    execute("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(params=["built", "installed"])
def libraries(request, prefix):
    return BUILD / "lib" if request.param == "built" else prefix / "lib" / "wavetap"


def test_cmake(libraries, tmp_path):
    execute("cmake", "-GNinja", "-S", CONSUMER, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={libraries}")
    execute("cmake", "--build", tmp_path)
    assert execute(tmp_path / "consumer").stdout == "OPENCL_API 0\n"


def test_pkg_config(libraries, tmp_path):
    packages = ["rocprofiler-sdk >= 1.0.0", "rocprofiler-sdk-roctx"]
    flags = execute(
        "pkg-config", "--cflags", "--libs", *packages, env={"PKG_CONFIG_PATH": libraries / "pkgconfig"}
    )
    execute("cc", CONSUMER / "consumer.c", "-o", tmp_path / "consumer", *shlex.split(flags.stdout))
    assert execute(tmp_path / "consumer").stdout == "OPENCL_API 0\n"


def test_an_install_shadows_nothing_of_rocms(prefix):
    named = [path.relative_to(prefix) for path in prefix.rglob("*rocprofiler*")]
    assert named
    assert {path.parts[1] for path in named} == {"wavetap"}


def test_the_cxx_helpers():
    execute(PROGRAMS / "sdk_cxx_helpers")
