import dataclasses
import pickle
from typing import Annotated

import numpy as np
import pandas as pd
import polars as pl
import pytest
import wadi
from conftest import project, sandboxed
from numpy.typing import NDArray
from sklearn.linear_model import Ridge
from wadi_sdk import Column, Folded, Moments, check, extract, node, tag


def ridge(
    feature_set: pd.DataFrame, absenteeism_time_in_hours: NDArray[np.float64], alpha: float = 1.0
) -> Ridge:
    return Ridge(alpha=alpha).fit(feature_set, absenteeism_time_in_hours)


@node(per_row=True)
@tag(model=True)
def predicted(ridge: Ridge, feature_set: pd.DataFrame) -> NDArray[np.float64]:
    return ridge.predict(feature_set)


def fit(ridge: Ridge, feature_set: pd.DataFrame, absenteeism_time_in_hours: NDArray[np.float64]) -> float:
    return ridge.score(feature_set, absenteeism_time_in_hours)


def with_functions(*functions):
    return wadi.Builder().with_functions(*functions).build()


def test_scikit_learn_sits_in_the_graph():
    driver = project("absenteeism").with_functions(ridge, predicted, fit).build()
    found = pickle.loads(pickle.dumps(driver)).execute(
        ["ridge", "fit", "feature_set", "absenteeism_time_in_hours"]
    )
    features, hours = found["feature_set"].to_pandas(), found["absenteeism_time_in_hours"].to_numpy()
    alone = Ridge().fit(features, hours)
    assert found["ridge"].coef_ == pytest.approx(alone.coef_)
    assert found["fit"] == pytest.approx(alone.score(features, hours))
    beside = driver.execute(["age", "predicted"], overrides={"ridge": alone}, into="pandas")
    assert beside["predicted"].to_numpy() == pytest.approx(alone.predict(features))
    assert {own.name for own in driver.list_available_variables() if not own.sandboxed} == {
        "ridge",
        "predicted",
        "fit",
    }
    assert driver.display_all_functions().render("mermaid").count("unsandboxed") == 3


@dataclasses.dataclass
class Range:
    low: int
    high: int | None


def test_each_form_of_value():
    def bounds(x: int, width: int | None) -> Range:
        return Range(x, width and x + width)

    @check(range=(0, 9))
    def top(bounds: Range) -> int:
        return bounds.high or bounds.low

    def total(top: Column[int | None]) -> int:
        return sum(filter(None, top))

    @wadi.trusted(batched=True)
    def shifted(top: Annotated[pl.Series, int], total: int) -> Annotated[pl.Series, int]:
        return top - total

    @extract(n=int)
    def counts(x: Annotated[pd.Series, int]) -> pl.DataFrame:
        return pl.DataFrame({"n": [x.count()]})

    driver = with_functions(bounds, top, total, shifted, counts)
    found = driver.execute(["shifted", "n"], inputs={"x": [1, None, 3], "width": [2, 2, None]})
    assert (found["shifted"].to_pylist(), found["n"].to_pylist()) == ([-3, None, -3], [2])
    assert driver.execute("shifted", overrides={"top": 5, "total": 1}) == {"shifted": 4}
    with pytest.raises(wadi.CheckError):
        driver.execute("top", inputs={"x": 9, "width": 1})


def test_it_is_cached_only_with_a_version(tmp_path):
    calls = []

    def plain(x: int) -> int:
        calls.append("plain")
        return x

    @wadi.trusted(version=str(tmp_path.parent))
    def versioned(x: int) -> int:
        calls.append("versioned")
        return x

    driver = (
        wadi.Builder()
        .with_functions(plain, versioned)
        .with_settings(cache={"keep": "all"})
        .with_cache()
        .build()
    )
    unseen = int(np.random.default_rng().integers(2**62))
    for output in ["plain", "versioned"] * 2:
        assert driver.execute(output, inputs={"x": unseen}) == {output: unseen}
    assert calls == ["plain", "versioned", "plain"]


def test_wrong_results_are_refused():
    def fails(x: float) -> float:
        raise KeyError("no luck")

    def rounds(x: float) -> int:
        return x

    @node(per_row=True)
    def reorders(x: Annotated[pd.Series, float]) -> Annotated[pd.Series, float]:
        return x.sort_values()

    driver = with_functions(fails, rounds, reorders)
    for output, cause in {"fails": "no luck", "rounds": "2.5", "reorders": "index"}.items():
        with pytest.raises(wadi.NodeError, match=f"(?s)`{output}`.*{cause}"):
            driver.execute(output, inputs={"x": [2.5, 1.0]})


def test_wrong_signatures_are_refused():
    def untyped(x) -> int: ...
    def bare(x: pd.Series) -> int: ...
    def folds(x: Folded[Moments]) -> int: ...

    for function, cause in {
        untyped: "has no type",
        bare: r"Annotated\[Series, float\]",
        folds: "sandboxed",
    }.items():
        with pytest.raises(wadi.ModuleError, match=cause):
            with_functions(function)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_that_no_trusted_function_made_is_not_opened(tmp_path):
    def describe(model: object) -> str:
        return str(model)

    body = bytes(32) + pickle.dumps(Touches(tmp_path / "touched"))
    (tmp_path / "model.bin").write_bytes(b"\x5b" + len(body).to_bytes(8) + body)
    with pytest.raises(wadi.NodeError, match="not unpickled"):
        with_functions(describe).materialize(
            wadi.value_from("model", tmp_path / "model.bin"), additional_vars=["describe"]
        )
    assert not (tmp_path / "touched").exists()


def test_wadi_toml_cannot_bring_one_in(tmp_path):
    (tmp_path / "wadi.toml").write_text("modules.own = 'own.py'")
    (tmp_path / "own.py").write_text("import os\ndef here() -> list[str]:\n    return os.listdir('/')")
    with pytest.raises(wadi.NodeError):
        wadi.Builder().with_project(tmp_path).build().execute("here")


def test_one_with_no_version_runs_once_for_each_row():
    def draw(x: int) -> float:
        return np.random.default_rng().random()

    source = (
        "from wadi_sdk import Folded, Moments\n"
        "def centred(draw: float, all: Folded[Moments]) -> float:\n    return draw - all.mean()"
    )
    builder = (
        sandboxed(source).with_functions(draw).with_settings(nodes={"centred": {"bind": {"all": "draw"}}})
    )
    found = builder.build().execute("centred", inputs={"x": list(range(50))})
    assert sum(found["centred"].to_pylist()) == pytest.approx(0, abs=1e-12)
