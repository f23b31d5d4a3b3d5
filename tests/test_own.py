"""Users' own bounds, policies, distributions and data."""

import inspect
import math
import tomllib

import mpmath
import numba
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mcbench
from mcbench.core.datafile import read_column
from mcbench.policies.own.compiling import inline_own, takes_factored_pulls
from mcbench.policies.own.substitutes import SUBSTITUTES
from tests import twins
from tests.support import assert_counts_fit, command, last, sigmas
from tests.test_policies import GAUSSIANS, assert_plays_as
from tests.test_tails import assert_agree, assert_matches_exact

PAIR = {"name": "bernoulli", "means": [0.5, 0.4]}
STRENGTH = 1.0


def regret(policy, horizon=1000, arms=PAIR, replicates=20_000):
    return last(mcbench.bandit(arms=arms, policies=[policy], horizon=horizon, replicates=replicates))


def assert_alike(first, second):
    assert abs(first.regret - second.regret) < sigmas() * math.hypot(first.regret_se, second.regret_se)


def test_an_own_index_matches_the_built_in_and_its_options_sweep():
    @mcbench.index_policy("my-ucb")
    def my_ucb(mean: float, pulls: float, t: float, c: float = 2.0) -> float:
        return mean + math.sqrt(c * math.log(t) / pulls)

    assert_alike(regret("my-ucb"), regret("ucb1"))
    assert_alike(regret({"name": "my-ucb", "c": 0.5}), regret("ucb1(c=0.5)"))


def test_a_randomised_index():
    @mcbench.index_policy("my-thompson")
    def my_thompson(mean, pulls, sigma, normal):
        return mean + sigma * normal / math.sqrt(pulls)

    arms = {"name": "gaussian", "sigma": 2, "gap": 1}
    assert_alike(regret(my_thompson, arms=arms), regret("thompson", arms=arms))


def test_an_index_that_changes_only_at_a_pull():
    @mcbench.index_policy("my-moss")
    def my_moss(mean, pulls, horizon, arms):
        return mean + np.sqrt(max(np.log(horizon / arms / pulls), 0) / pulls)

    arms = {"name": "bernoulli", "means": [0.5, 0.4, 0.2]}
    assert_alike(regret(my_moss, arms=arms), regret("moss", arms=arms))


def _with_helper(mean, pulls, t):
    return mean + bonus(2 * math.log(t), pulls)


def bonus(level, count):
    return np.sqrt(level / count)


def _branching(mean, pulls, t):
    share = math.log(t) / pulls if pulls > 3 else 9
    pulls += 1
    return mean + math.sqrt(min(share, 4 / pulls**0.5))


@pytest.mark.parametrize(
    ("function", "is_factored"),
    [
        (lambda mean, pulls, t: mean + math.sqrt(2 * math.log(t) / pulls), True),
        (lambda mean, pulls, t: mean + math.log(t) / math.sqrt(pulls) + 3 / pulls / pulls, True),
        (lambda mean, pulls, t, variance: mean + math.sqrt(variance * math.log(t) / pulls) + t / (9 * pulls), True),
        (lambda pulls, t: t / pulls, True),
        (lambda mean, pulls, t: mean + math.sqrt(max(math.log(t / pulls), 1 / pulls)), True),
        (_with_helper, True),
        (_branching, True),
        (lambda mean, pulls, t: mean + math.log(t) / math.floor(abs(-pulls) / 2 + 1), False),
    ],
)
def test_a_compiled_index_plays_as_python_would(function, is_factored):
    """The stand-in for `pulls` changes no choice, and a function that cannot take it gets a float."""
    assert takes_factored_pulls(inline_own(function)) == is_factored
    names = list(inspect.signature(function).parameters)

    def index(pulls, mean, variance, t, run):
        known = {"mean": mean, "pulls": float(pulls), "variance": variance, "t": t - 1.0}
        return function(*(known[name] for name in names))

    name = mcbench.index_policy("compiled")(function).mcbench_name
    assert_plays_as(twins.index_policy(index), {"name": name}, GAUSSIANS)


def test_an_infinite_index_wins_and_ties():
    @mcbench.index_policy("five-each")
    def five_each(pulls, t):
        return math.inf if pulls < 5 else math.log(t - t)

    row = regret(five_each, 21, {"name": "bernoulli", "means": [0.5, 0.4, 0.2, 0.1]})
    assert_counts_fit(np.round((row.pulls - 5) * row.replicates), [0.25] * 4)


@pytest.mark.parametrize("name", ["log", "log1p", "exp"])
def test_the_functions_that_an_index_gets_agree_with_the_systems_everywhere(name):
    ends = np.array([0, 5e-324, 1e-310, 1e-300, 1e-20, 1, 700, 709.7, 710, 730, 746, 1e300, math.inf, math.nan])
    points = np.concatenate([ends, -ends, 10 ** np.random.default_rng(0).uniform(-5, 2, 500)])
    function = SUBSTITUTES[getattr(math, name)]
    ours = numba.njit(lambda x: function(x), error_model="numpy")
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(list(map(ours, points)), getattr(np, name)(points), rtol=1e-15, atol=1e-323)


def test_a_stateful_index():
    @mcbench.index_policy("least-paid", update=lambda state, reward: state + reward + 1)
    def least_paid(state):
        return -state

    assert regret(least_paid, 3000, {"name": "bernoulli", "means": [1, 0]}, 2).pulls.tolist() == [1000, 2000]


def scaled(mean):
    return STRENGTH * mean


def test_an_edit_takes_effect_at_once(tmp_path, monkeypatch):
    @mcbench.index_policy("edited")
    def edited(mean):
        return scaled(mean)

    def pulls():
        return last(
            mcbench.bandit(arms={"name": "bernoulli", "means": [1, 0]}, policies=["edited"], horizon=10, out=tmp_path)
        ).pulls.tolist()

    assert pulls() == [9, 1]
    monkeypatch.setitem(globals(), "STRENGTH", -1.0)
    assert pulls() == [1, 9]


def test_a_function_that_cannot_compile_or_gives_nan_is_pointed_at():
    @mcbench.index_policy("opaque")
    def opaque(mean):
        return stats.norm.ppf(mean)

    @mcbench.index_policy("imaginary")
    def imaginary(mean):
        return math.sqrt(mean - 0.5)

    for policy, line, cause in [(opaque, 2, "Numba cannot compile"), (imaginary, 0, "the index is NaN")]:
        with pytest.raises(
            mcbench.InputError, match=f"test_own.py, line {policy.__code__.co_firstlineno + line}: .*{cause}"
        ) as raised:
            regret(policy)
        assert len(str(raised.value)) < 450


def test_a_plugin_on_the_command_line(tmp_path):
    (tmp_path / "mine.py").write_text(
        'import mcbench\n\n@mcbench.index_policy("fewest")\ndef fewest(pulls):\n    return -pulls\n'
    )
    arguments = "run", "two-coins", "--set", 'policies=["fewest"]', "--replicates", 2, "--plugin", "mine.py"
    assert command(*arguments, cwd=tmp_path).returncode == 0
    assert last(mcbench.load(tmp_path / "results" / "two-coins")).regret == pytest.approx(1000)
    (tmp_path / "mine.py").write_text("x = 1\n1 / 0\n")
    assert command(*arguments, cwd=tmp_path).stderr == "error: mine.py, line 2: ZeroDivisionError: division by zero\n"


def test_a_function_as_a_bound_is_not_violated_by_underflow():
    floats = mcbench.bound("in floats")(lambda n, eps: math.exp(-n * eps**2 / 2))
    logs = mcbench.bound("in logs", log=True)(lambda n, eps, proxy: -n * eps**2 / (2 * proxy))
    precise = mcbench.bound("false")(lambda n, eps: mpmath.exp(-n * eps**2))
    bounds = mcbench.tail(
        distribution="gaussian", n=[100, 10_000], eps=1, bounds=[floats, logs, precise], replicates=10
    ).bounds
    assert bounds.verdict.tolist() == [
        "rate-tight",
        "rate-tight",
        "violated",
        "not-applicable",
        "rate-tight",
        "violated",
    ]


@pytest.mark.parametrize("method", ["auto", "direct"])
@pytest.mark.parametrize(
    ("frozen", "of_the_sum"),
    [
        (stats.norm(2, scale=3), stats.norm(20, 3 * math.sqrt(10))),
        (stats.chi2(3, scale=2), stats.chi2(30, scale=2)),
        (stats.binom(7, 0.3), stats.binom(70, 0.3)),
        (stats.geom(0.4), stats.nbinom(10, 0.4, loc=10)),
    ],
)
def test_scipy_distributions(frozen, of_the_sum, method):
    thresholds = np.round(frozen.mean() + frozen.std() * np.array([0.2, 0.9, 3.5]), 1)
    result = mcbench.tail(distribution=frozen, n=10, threshold=thresholds, method=method, replicates=200_000)
    rows = result.estimates
    assert_agree(rows.log10_p, rows.log10_low, rows.log10_high, np.log10(of_the_sum.sf(10 * thresholds - 1e-9)))
    assert "violated" not in set(result.bounds.verdict)


def test_a_heavy_scipy_tail_has_no_chernoff_bound():
    result = mcbench.tail(distribution=stats.fisk(3.5), n=1, threshold=[2, 20])
    rows, bounds = result.estimates, result.bounds.drop_duplicates("bound").set_index("bound")
    assert_agree(rows.log10_p, rows.log10_low, rows.log10_high, np.log10(stats.fisk(3.5).sf([2, 20])))
    assert bounds.value[["chernoff", "markov-moment", "berry-esseen"]].isna().tolist() == [True, True, False]


def test_a_tabulated_law_claims_no_cumulant_that_its_table_cannot_give():
    exact = mcbench.run({"kind": "mgf", "distribution": stats.geom(0.5), "lam": [0.1, 1]}).estimates.cgf_exact
    assert exact.tolist() == pytest.approx([-math.log(2 * math.exp(-0.1) - 1) - 0.2, math.nan], nan_ok=True)


def test_an_array_is_resampled_with_tilting():
    values = np.random.default_rng(0).normal(size=30)
    means = np.add.outer(values, values).ravel() / 2
    thresholds = [0.3, values.max() - 0.1, values.max()]
    rows = mcbench.tail(distribution=values, n=2, threshold=thresholds, replicates=100_000).estimates
    assert rows.method.tolist() == ["tilted", "tilted", "support"]
    assert_agree(rows.log10_p, rows.log10_low, rows.log10_high, np.log10([np.mean(means >= x) for x in thresholds]))


@pytest.mark.parametrize(
    ("content", "empty"),
    [
        (b"id,loss\n1,1.5\n2,-2\n3,1200.25\n", 0),
        (b"\xef\xbb\xbfid;LOSS \r\n1;1,5\r\n;\r\n2;-2\r\n4;\r\n3;1.200,25\r\n", 1),
        ("Losses, 2026\n\nid\tLoss\n1\t1,5\n2\t−2\n3\t1200,25\n".encode("utf-16"), 0),
        ('caf\xe9,loss\n1,"1.5"\n2, -2\n3,"1,200.25"\n'.encode("cp1252"), 0),
        ("loss\n1.5\n−2\n1200.25\n".encode(), 0),
        (b"Loss\nloss\n1,5\n\n-2\n1200,25", 1),
    ],
)
def test_files_as_people_save_them(tmp_path, content, empty):
    (tmp_path / "data.csv").write_bytes(content)
    column = read_column(tmp_path / "data.csv", "loss")
    assert (column.groups, column.empty_cells) == ({"": {1.5: 1, -2: 1, 1200.25: 1}}, empty)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("loss\n1\nn/a\n", "line 3: 'n/a' is not a number"),
        ("loss\n1\ninf\n", "line 3: 'inf' is not a number"),
        ("loss\n1,500\n2,250\n", "line 2: '1,500' could have a decimal mark or a thousands separator"),
        ("loss\n1.5\n2,5\n", "line 3: '2,5' is not a number with the decimal mark '.'"),
        ("id,loss\n1,2,5\n", "line 2 has more cells than the header"),
        ("id,loss\n1,2\nTotal,2\n", "line 3 looks like a summary"),
        ("id,losses\n1,2\n", "no column 'loss'; did you mean 'losses'?"),
        ("1\n2\n", "has no header"),
        ("loss\n", "has no values"),
    ],
)
def test_an_unclear_file_gets_a_message(tmp_path, content, message):
    (tmp_path / "data.csv").write_text(content)
    with pytest.raises(mcbench.InputError) as raised:
        read_column(tmp_path / "data.csv", "loss")
    assert message in str(raised.value)


def test_groups_of_a_file_are_arms_and_an_edit_to_it_is_seen(tmp_path):
    (tmp_path / "s.toml").write_text(
        'kind = "bandit"\narms = { name = "empirical", file = "d.parquet", column = "y", by = "g" }\n'
        'policies = ["round-robin"]\nhorizon = 4'
    )
    for best, expected in [(5, 6), (7, 10)]:
        pd.DataFrame({"G": ["b", "a", "b", "a"], "y": [1, best, 3, None]}).to_parquet(tmp_path / "d.parquet")
        result = mcbench.run(tmp_path / "s.toml", tmp_path / "out")
        assert last(result).regret == expected
    assert result.metadata["notices"] == ["d.parquet: read 3 values of 'y'; 1 cells were empty"]


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("exp(-3*n*eps**2)", "bounded"),
        ("exp(-n*eps**2/(2*variance))", "bounded"),
        ("exp(-n*eps**2)", "subgaussian"),
        ("exp(-n*eps**2/2)", "finite-variance"),
    ],
)
def test_check_refutes_with_a_scenario_that_runs(formula, family):
    found = mcbench.check(formula, family)
    result = mcbench.run(tomllib.loads(str(found)))
    assert (found.refuted, result.bounds.verdict.item()) == (True, "violated")
    assert_matches_exact(result.estimates)


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("exp(-2*n*eps**2)", "bounded"),
        ("exp(-n*eps**2/(2*(variance + (high - mean)*eps/3)))", "bounded"),
        ("exp(-n*eps**2/2)", "subgaussian"),
        ("variance / (variance + n*eps**2)", "finite-variance"),
    ],
)
def test_check_finds_nothing_against_a_theorem(formula, family):
    found = mcbench.check(formula, family)
    assert not found.refuted
    assert "no proof" in str(found)


def test_check_exits_1_on_a_counterexample():
    assert command("check", "--bound", "exp(-3*n*eps**2)", "--family", "bounded").returncode == 1


def test_plan_for_a_fair_coin():
    sizes = mcbench.plan("bernoulli(p=0.5)", eps=0.05, delta=0.05)
    assert [sizes[name] for name in ("hoeffding", "chebyshev", "truth", "markov")] == [738, 2000, 401, math.inf]
    assert "371" in sizes.table.note[0]
    assert mcbench.plan("bernoulli(p=0.5)", n=100, eps=0.1, side="upper")["truth"] == pytest.approx(0.0284439668)
    radii = mcbench.plan("gaussian(sigma=2)", n=100, delta=0.05)
    assert [radii["truth"], radii["subgaussian"]] == pytest.approx(
        [0.2 * 1.959964, 0.2 * math.sqrt(2 * math.log(40))], rel=1e-5
    )


def test_plan_for_data_waits_for_a_stated_range(tmp_path):
    (tmp_path / "d.csv").write_text("x\n" + "\n".join(map(str, np.random.default_rng(0).random(500))))
    data = {"name": "empirical", "file": tmp_path / "d.csv", "column": "x"}
    unstated, stated = (mcbench.plan(data | ends, eps=0.1, delta=0.05) for ends in ({}, {"low": 0, "high": 1}))
    assert (math.isnan(unstated["hoeffding"]), stated["hoeffding"]) == (True, 185)
    assert stated["truth"] == pytest.approx(1.96**2 * stated["chebyshev"] * 0.05, abs=2)
    assert "resampling" in command("plan", "--data", tmp_path / "d.csv", "--column", "X", "--n", 5, "--eps", 0.2).stdout
