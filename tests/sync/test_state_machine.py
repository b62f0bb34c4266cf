"""Nothing is lost, doubled, stuck or leaked, under any order of events."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from pi_hive.store.layout import WORKING

from tests.support.forgetting_model import BESIDE, ForgettingWorld
from tests.support.model import FILES, GUARDED, HABITS, LOGS, NODES

node = st.sampled_from(NODES)
pair = st.permutations(NODES).map(lambda names: names[:2])


@seed(20260301)
class ThreeNodes(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.world = ForgettingWorld(self.folder)

    @rule(names=st.lists(node, min_size=1, max_size=3), path=st.sampled_from(LOGS))
    def append(self, names, path):
        for name in names:
            self.world.append(name, path)

    @rule(names=st.lists(node, min_size=1, max_size=3), print_key=st.booleans())
    def talk(self, names, print_key):
        for name in names:
            self.world.talk(name, print_key)

    @rule(seeds=st.dictionaries(node, st.integers(0, 9999), min_size=2))
    def take_notes(self, seeds):
        for name, number in seeds.items():
            self.world.take_notes(name, number)

    @precondition(lambda self: not self.world.forgotten)  # it is slow, so once in a run
    @rule(
        name=node,
        choice=st.integers(0, 99),
        kill_at=st.none() | st.integers(20, 160),
        next_moves=st.dictionaries(node, st.sampled_from(BESIDE)),
    )
    def purge(self, name, choice, kill_at, next_moves):
        self.world.purge(name, choice, kill_at)
        self.beside(next_moves)

    @rule(moves=st.dictionaries(node, st.sampled_from(BESIDE), min_size=1))
    def beside(self, moves):
        for name, move in moves.items():
            getattr(self.world, move)(name)

    @rule(moves=st.lists(st.tuples(node, st.sampled_from(HABITS)), min_size=1, max_size=3))
    def habits(self, moves):
        for name, move in moves:
            getattr(self.world, move)(name)

    @rule(name=node)
    def forget(self, name):
        self.world.forget(name)

    @rule(name=node, path=st.sampled_from((WORKING, *FILES)))
    def rewrite(self, name, path):
        self.world.rewrite(name, path)

    @rule(names=pair, path=st.sampled_from((WORKING, *FILES)))
    def clash(self, names, path):
        for name in names:
            self.world.rewrite(name, path)

    @rule(name=node, path=st.sampled_from(FILES), keep=st.booleans())
    def rename_or_delete(self, name, path, keep):
        (self.world.rename if keep else self.world.delete)(name, path)

    @rule(name=node, path=st.sampled_from(GUARDED))
    def wipe(self, name, path):
        self.world.wipe(name, path)

    @rule(name=node)
    def leak(self, name):
        self.world.leak(name)

    @rule(name=node)
    def toggle_network(self, name):
        self.world.toggle_network(name)

    @rule(name=node, step=st.integers(5, 60))
    def kill(self, name, step):
        self.world.kill(name, step)

    @rule(names=st.lists(node, min_size=1, max_size=3))
    def sync(self, names):
        for name in names:
            self.world.sync(name)

    def teardown(self):
        try:
            assert self.world.audit() == {"lost": [], "doubled": [], "stuck": [], "leaked": []}
        finally:
            shutil.rmtree(self.folder)


@pytest.mark.slow
def test_nothing_is_lost_doubled_stuck_or_leaked():
    quick = settings(
        max_examples=15,
        stateful_step_count=30,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(ThreeNodes, settings=quick)
