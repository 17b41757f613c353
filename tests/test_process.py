"""What the library costs a process, and what it survives there. Each test has a fresh one."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

SETUP = """
import sys, numpy as np, plausibly
probs = np.random.default_rng(0).dirichlet(np.ones(10), 250_000)
calibration = plausibly.calibrate(probs[:500], probs[500:1000].argmax(axis=1))
def job(rows):
    prediction = calibration.predict(probs[:rows])
    return float(prediction.mmi_pi.sum() + prediction.region(0.1).sum())
"""


def run(code, **environment):
    command = [sys.executable, "-c", SETUP + dedent(code)]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=200, env=os.environ | environment
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_a_small_job_loads_no_heavy_library():
    heavy = "sklearn scipy numba matplotlib polars pandas torch jax dask opendp".split()  # noqa: SIM905
    code = f"""
        job(10_000), calibration.predict(probs[:9]).credal_set.upper([0])
        plausibly.calibrate_regression(probs[:, 0], probs[:, 1]).predict([0.5]).region(0.1)
        print([name for name in {heavy} if name in sys.modules])
    """
    assert run(code) == "[]"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_threads_and_forks_get_the_same_result():
    code = """
        import multiprocessing
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(4) as threads:
            results = list(threads.map(job, [len(probs)] * 8))
        with multiprocessing.get_context("fork").Pool(2) as children:
            results += children.map(job, [len(probs)] * 2)
        print(len(set(results)), "numba" in sys.modules)
    """
    assert run(code, PLAUSIBLY_THREADS="3") == "1 True"


def test_kernels_run_where_no_cache_folder_is_writable():
    code = """
        from numba.core import caching
        caching.CacheImpl._locator_classes = []
        print(calibration.predict(probs).region(0.1).any(axis=1).all())
    """
    assert run(code) == "True"


ONE_KERNEL = """
from plausibly._arrays.compiler import kernel

@kernel
def double(number):
    return 2 * number
"""


@pytest.fixture
def run_kernel(tmp_path):
    """Run a kernel whose cache is in ``tmp_path``, and return its result and its cache hits."""
    (tmp_path / "one_kernel.py").write_text(ONE_KERNEL)
    code = f"""
sys.path.append({str(tmp_path)!r})
from one_kernel import double
print(double(21), len(double.stats.cache_hits))
"""
    return lambda before="": run(before + code, NUMBA_CACHE_DIR=str(tmp_path))


def test_empty_cache_files_are_replaced(run_kernel, tmp_path):
    assert run_kernel() == "42 0"
    for pattern in ["*.nbi", "*.nbc"]:
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(b"")
        assert run_kernel() == "42 0"
    assert run_kernel() == "42 1"


def test_a_change_beside_a_kernel_compiles_it_anew(run_kernel, tmp_path):
    assert [run_kernel(), run_kernel()] == ["42 0", "42 1"]
    (tmp_path / "helper.py").write_text("")
    assert [run_kernel(), run_kernel()] == ["42 0", "42 1"]


def test_kernels_run_where_the_disk_is_full(run_kernel):
    pytest.importorskip("resource")
    assert run_kernel("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (0, 0))") == "42 0"


def test_jax_arrays_stay_sharded_over_their_devices():
    code = """
        import contextlib, jax
        from jax.sharding import Mesh, NamedSharding, PartitionSpec
        rows, groups = probs[:200].astype(np.float32), np.arange(200) % 2
        classes = plausibly.calibrate(rows, rows.argmax(axis=1), groups=groups)
        reals = plausibly.calibrate_regression(rows[:, 0], rows[:, 1])

        def answers(rows, groups):
            sets, intervals = classes.predict(rows, groups=groups), reals.predict(rows[:, 0])
            inside = intervals.region(0.1).contains(rows[:, 1])
            return sets.region(0.1), sets.uncertainty, inside, intervals.p_value(rows[:, 2])

        expected, explicit = answers(rows, groups), jax.make_mesh((4,), ("r",))
        for mesh in (Mesh(np.array(jax.devices()[2:]), ("r",)), explicit):
            with jax.set_mesh(mesh) if mesh is explicit else contextlib.nullcontext():
                given = jax.device_put((rows, groups), NamedSharding(mesh, PartitionSpec("r")))
                for run in (answers, jax.jit(answers)):
                    for found, wanted in zip(run(*given), expected):
                        assert found.sharding.spec[0] == "r", found.sharding
                        np.testing.assert_allclose(found, wanted, rtol=1e-6)
                region = reals.predict(given[0][:, 0]).region(0.1)
                assert region[3].pieces() == reals.predict(rows[3, 0]).region(0.1).pieces()
        print("sharded")
    """
    devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=4", "JAX_PLATFORMS": "cpu"}
    assert run(code, **devices) == "sharded"
