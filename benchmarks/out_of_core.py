"""A billion cells on two Dask workers.

``python -m benchmarks.out_of_core 0.1`` runs a tenth of them.

Each block is a fresh copy of one stored block, which stands in for reading it. The rate counts the
time of the whole job, scheduling included, less that of the same graph with no prediction in it.
Two single-threaded workers are set against two threads on an array in memory.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import plausibly
from benchmarks.harness import Row, clock, memory, print_table, race, timed
from benchmarks.inputs import classifier_outputs

CELLS, CLASSES, BLOCK_ROWS, MEMORY_BLOCKS = 10**9, 100, 100_000, 4
RESULTS = {
    "regions": lambda prediction: prediction.region(0.1),
    "p-values": lambda prediction: prediction.p_values,
    "uncertainty": lambda prediction: prediction.uncertainty,
}


def read_block(path):
    return np.load(path)


def checksum(block):
    """Keep a little of a block, so that neither side is charged for a reduction."""
    return np.array([block[::1000].sum(dtype=np.float64)])


def total(array):
    return (
        array.map_blocks(checksum, drop_axis=range(1, array.ndim), chunks=(1,), meta=np.empty(0))
        .compute()
        .sum()
    )


def peak_megabytes():
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def large(share):
    import dask.array as da
    from distributed import Client, LocalCluster

    calibration = plausibly.calibrate(*classifier_outputs(10_000, CLASSES, np.float32, seed=1))
    block = classifier_outputs(BLOCK_ROWS, CLASSES, np.float32)[0]
    in_memory = np.tile(block, (MEMORY_BLOCKS, 1))
    blocks = round(share * CELLS / block.size)
    cells = blocks * block.size
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=folder,
            env={"PLAUSIBLY_THREADS": "1"},
        ) as cluster,
        Client(cluster) as client,
    ):
        np.save(path := Path(folder, "block.npy"), block)
        chunks = ((BLOCK_ROWS,) * blocks, (CLASSES,))
        probs = da.map_blocks(partial(read_block, path), chunks=chunks, meta=block[:0])
        reading = timed(partial(total, probs))[1]
        for name, result in RESULTS.items():
            found, seconds = timed(lambda result=result: total(result(calibration.predict(probs))))
            expected, alone = timed(lambda result=result: result(calibration.predict(in_memory)))
            assert np.isclose(found, checksum(expected)[0] * blocks / MEMORY_BLOCKS, rtol=1e-12)
            rate, peer_rate = cells / (seconds - reading), in_memory.size / alone
            yield Row(
                f"{name}, {cells:,} cells ({seconds:.1f} s, of which {reading:.1f} s is reading)",
                f"{rate / 1e6:,.0f} million cells/s",
                f"in memory {peer_rate / 1e6:,.0f} million cells/s",
                f"{rate / peer_rate:.2f} of the rate",
                "at least half",
                rate >= peer_rate / 2,
            )
        yield memory(
            "peak of the larger worker", max(client.run(peak_megabytes).values()), under=1000
        )


def smaller():
    """Dask's default threads, on arrays that are in memory anyway."""
    import dask.array as da

    def same_knots(ours, theirs):
        np.testing.assert_array_equal(ours.reference.knots, theirs.reference.knots)

    for count in [1000, 100_000, 1_000_000]:
        probs, labels = classifier_outputs(count, 10)
        lazy = da.from_array(probs, (250_000, 10), name=False)
        yield race(
            f"`calibrate`, {count:,} x 10",
            partial(plausibly.calibrate, lazy, labels),
            partial(plausibly.calibrate, probs, labels),
            name="in memory",
            check=same_knots,
        )
        regression = plausibly.calibrate_regression(probs[:1000, 0], labels[:1000])
        yield race(
            f"upper ends of {count:,} intervals",
            lambda c=regression, x=lazy[:, 0]: c.predict(x).region(0.1).upper.compute(),
            lambda c=regression, x=probs[:, 0]: c.predict(x).region(0.1).upper,
            name="in memory",
            check=np.testing.assert_array_equal,
        )
    calibration = plausibly.calibrate(probs, labels, smooth=True)
    for blocks in [10, 1000, 10_000]:
        lazy = da.empty((blocks * BLOCK_ROWS, 10), chunks=(BLOCK_ROWS, 10))
        yield clock(
            f"building the graph of {blocks:,} seeded blocks",
            lambda lazy=lazy: calibration.predict(lazy, rng=0).region(0.1),
        )


def rows(share=1.0):
    yield from large(share)
    yield from smaller()


if __name__ == "__main__":
    print_table(rows(*map(float, sys.argv[1:])))
