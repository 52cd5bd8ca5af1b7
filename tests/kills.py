"""Killing an archive's writers at random moments. As a script: python tests/kills.py KILLS SEED

A writer is killed after a random time, or as it makes a random one of its writes. After each kill
the archive is checked, and the writer is started again.
"""

import itertools
import multiprocessing
import multiprocessing.connection
import os
import random
import shutil
import signal
import sys
import tempfile
import time
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import s3
from distributed import Client, Status
from formats.studies import study as released_study
from network import Link
from support import assert_same_results, cluster_of, signal_data, small_study, stored

import fsdask
from fsdask.archive import packs, repacking
from fsdask.archive.log import appender, entries
from fsdask.archive.storage.locations import open_storage
from fsdask.execution import result_recorder

KMEANS = {"selector": "kmeans_groups", "params": {"clusters": 6, "restarts": 1}}
FORKSERVER = multiprocessing.get_context("forkserver")  # so that a writer starts at once
FORKSERVER.set_forkserver_preload(["fsdask.runner", "fsdask.archive.storage.object_store", "kills"])


def study(which):
    """Two studies that share some work, and order their labels differently."""
    first, second, third = ({name: signal_data(seed)} for seed, name in enumerate("abc"))
    if which == 0:
        return small_study(datasets=first | second, algorithms={"f_statistic": {}, "km": KMEANS})
    return small_study(datasets=third | second, algorithms=["random", "f_statistic"], k=[3, 5, 7])


def run(make_study, archive, address, **options):
    with Client(address) as client:
        fsdask.run(make_study(), archive, client, progress=False, **options)


def look_after(name, archive, address, **options):
    getattr(fsdask, name)(archive, **options)


def copy_into(archive, folder):
    storage = open_storage(archive)
    for path in folder.rglob("*"):
        if path.is_file():
            storage.put(path.relative_to(folder).as_posix(), path.read_bytes())


def grow_and_drop(folder, client):
    for which in (0, 1):
        fsdask.run(study(which), folder, client, fuse=True, progress=False)
    fsdask.run(small_study(datasets={"a": signal_data(0)}, k=[9]), folder, client, progress=False)
    fsdask.drop(folder, "random")


def unpack_format_1(folder, client):
    shutil.unpack_archive(Path(__file__).parent / "formats/format_1.zip", folder)


@dataclass
class Scenario:
    phases: list  # each is a list of writers that run at once
    prepare: object = None  # makes the archive that it starts from
    changes_nothing: bool = False  # so no answer may even be missing


RUN_0, RUN_1 = (partial(run, partial(study, which)) for which in (0, 1))
COMPACT = partial(look_after, "compact")
SCENARIOS = {
    "two runs": Scenario([[RUN_0, partial(RUN_1, fuse=True)]]),
    # The last shard is lost for good, and a plain run makes up for it.
    "shards": Scenario([[partial(RUN_0, shard=(i, 4), fuse=True) for i in range(3)], [RUN_0]]),
    "compaction": Scenario(
        [[COMPACT], [partial(COMPACT, minimal=True)], [partial(look_after, "verify", repair=True)]],
        prepare=grow_and_drop,
        changes_nothing=True,
    ),
    "migration": Scenario(
        [[partial(run, partial(released_study, repeats=3), fuse=True)]], prepare=unpack_format_1
    ),
}


def write(writer, archive, address, environment, fatal_write, n_writes):
    os.environ.update(environment)
    # Always storing, publishing or pruning, so that a kill is likely to land in the middle of it.
    result_recorder.FLUSH_SECONDS = 0.1
    result_recorder.PUBLISH_SECONDS = 0.05
    result_recorder.PUBLISH_SHARE = 10
    appender.ENTRIES_PER_CHECKPOINT, appender.ENTRIES_LEFT_AT_END = 4, 2
    packs.PACK_BYTES, repacking.SMALL_PACKS_WORTH_TIDYING = 30_000, 3
    counter = itertools.count(1)

    def mortal(method):
        def counted(*arguments, **keywords):
            n_writes.value = next(counter)
            if n_writes.value == fatal_write:
                os.kill(os.getpid(), signal.SIGKILL)
            return method(*arguments, **keywords)

        return counted

    storage = type(open_storage(archive))
    for name in ("create", "put", "delete", "remove"):
        setattr(storage, name, mortal(getattr(storage, name)))
    warnings.simplefilter("ignore", fsdask.FsdaskWarning)
    writer(archive, address)


def assert_no_wrong_value(archive, truth, nothing_missing):
    """`truth` is the results of an undisturbed archive, and what xarray reads there by dataset."""
    true_results, true_arrays = truth
    storage = open_storage(archive)
    if not entries.exists(storage):
        return  # killed before it wrote anything
    with warnings.catch_warnings(action="ignore", category=fsdask.FsdaskWarning):
        results = fsdask.open_results(archive)
        for name in ("accuracy", "sim_m_v"):
            ours, true = results.summary(name), true_results.summary(name)
            true = true.sel({dim: ours[dim].values for dim in ours.dims})
            is_whole = (ours["n_splits"] == true["n_splits"]).values
            assert is_whole.all() or not nothing_missing
            np.testing.assert_allclose(ours[name].values[is_whole], true[name].values[is_whole])
    if storage.read("results.zarr/zarr.json") is None:
        return
    for dataset in [None, *stored(archive)["dataset"].values]:
        try:
            ours = stored(archive, dataset).drop_vars(["seconds", "status"], errors="ignore")
        except (KeyError, FileNotFoundError):
            continue  # its group is not published
        true = true_arrays[dataset].reindex({dim: ours[dim].values for dim in ours.indexes})
        true = true.isel({dim: slice(n) for dim, n in ours.sizes.items()})  # `member` grows
        for name, values in ours.data_vars.items():
            present = (values.notnull() & (values != -1)).values
            np.testing.assert_array_equal(values.values[present], true[name].values[present], name)


@dataclass
class Torment:
    """Plays a scenario again and again, in new archives. With a `link`, it also cuts that."""

    scenario: Scenario
    client: Client
    folder: Path
    chance: random.Random
    link: Link | None = None
    worker_kills: float = 0.0  # the chance that a timed kill goes to a worker, which is slow
    landed: Counter = field(default_factory=Counter)
    lives: dict = field(default_factory=dict)  # the seconds and writes of each undisturbed writer

    def play(self, new_archive, kills):
        start, calm = self.folder / "start", self.folder / "calm"
        if self.scenario.prepare:
            self.scenario.prepare(start, self.client)
            shutil.copytree(start, calm)
        for writer in itertools.chain(*self.scenario.phases):
            began = time.monotonic()
            process = self._start(writer, calm)
            process.join()
            assert process.exitcode == 0
            self.lives[writer] = time.monotonic() - began, process.n_writes.value
        datasets = [None, *stored(calm)["dataset"].values]
        truth = fsdask.open_results(calm), {each: stored(calm, each) for each in datasets}
        while self.kills < kills:
            archive = new_archive()
            copy_into(archive, start)
            check = partial(assert_no_wrong_value, archive, truth, self.scenario.changes_nothing)
            for writers in self.scenario.phases:
                self._see_through(writers, archive, check, kills)
            assert_same_results(calm, archive)
            assert fsdask.verify(archive) == []
        return self.landed

    @property
    def kills(self):
        return self.landed["writer"] + self.landed["worker"]

    def _start(self, writer, archive, fatal_write=None):
        environment = {name: value for name, value in os.environ.items() if name[:4] == "AWS_"}
        address, n_writes = self.client.scheduler.address, FORKSERVER.RawValue("i")
        arguments = writer, archive, address, environment, fatal_write, n_writes
        process = FORKSERVER.Process(target=write, args=arguments, daemon=True)
        process.start()
        process.n_writes = n_writes  # it must outlive the process
        return process

    def _see_through(self, writers, archive, check, kills):
        running = {}
        waiting = list(writers)
        try:
            while running or waiting:
                for writer in waiting:
                    fatal = self.chance.randint(1, self.lives[writer][1])
                    running[writer] = self._start(writer, archive, fatal * (self.kills < kills))
                waiting = []
                seconds = max(self.lives[writer][0] for writer in running) * (3 if self.link else 1)
                timeout = self.chance.uniform(0, 2 * seconds) if self.kills < kills else 240
                sentinels = [process.sentinel for process in running.values()]
                if not multiprocessing.connection.wait(sentinels, timeout):
                    assert timeout < 240, "a writer hangs"
                    self._strike(list(running.values()))
                for writer, process in list(running.items()):
                    if process.exitcode is not None:
                        del running[writer]
                        assert process.exitcode in (0, -signal.SIGKILL)
                        if process.exitcode:
                            self.landed["writer"] += 1
                            waiting.append(writer)
                            check()
                if self.link and self.kills < kills:
                    self._cut_the_link(running.values())
        finally:
            for process in running.values():
                process.kill()

    def _strike(self, processes):
        if self.chance.random() < self.worker_kills:
            # A nanny gives up on a worker that dies as it starts.
            nannies = self.client.cluster.workers.values()
            pids = [each.pid for each in nannies if each.process.status == Status.running]
            with suppress(ProcessLookupError, IndexError):
                os.kill(self.chance.choice(pids), signal.SIGKILL)
                self.landed["worker"] += 1
        else:
            victim = self.chance.choice(processes)
            victim.kill()
            victim.join()

    def _cut_the_link(self, processes):
        """Only once the writers have reached the store, as they give up on one that never was."""
        if processes and all(process.n_writes.value for process in processes):
            with self.link.outage(self.chance.choice([None, 503])):
                time.sleep(self.chance.uniform(0, 1))
                if self.chance.random() < 0.5:
                    self._strike(list(processes))
            self.landed["outage"] += 1


def main(kills, seed):
    with (
        tempfile.TemporaryDirectory() as top,
        s3.server() as endpoint,
        Link(endpoint) as link,
        cluster_of(2) as client,
    ):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(s3.environment(link.endpoint))
        chance = random.Random(seed)
        on_disk = partial(tempfile.mkdtemp, dir=top)
        for medium, new_archive, share in (("disk", on_disk, 0.8), ("S3", s3.new_bucket, 0.2)):
            for name, scenario in SCENARIOS.items():
                has_outages = medium == "S3" and len(scenario.phases[0]) > 1
                torment = Torment(
                    scenario, client, Path(on_disk()), chance, link if has_outages else None, 0.1
                )
                landed = torment.play(new_archive, round(kills * share / len(SCENARIOS)))
                print(f"{medium}, {name}: no wrong value after {dict(landed)}", flush=True)


if __name__ == "__main__":
    import kills  # so that the writers find its functions under that name

    kills.main(*map(int, sys.argv[1:]))
