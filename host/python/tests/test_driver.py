import json
import logging
import subprocess
import sys
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest
import wadi
from conftest import ROOT, SIX_ROWS, project, sandboxed


def test_inputs_and_overrides(marketing):
    found = marketing.execute(["spend_per_signup", "spend_mean"], inputs=SIX_ROWS)
    assert found["spend_per_signup"].to_pylist() == [10, 1, 0.4, 0.4, 0.2, 0.125]
    assert found["spend_mean"] == pytest.approx(170 / 6)
    overrides = {"spend_mean": 10, "spend_std_dev": 2}
    assert marketing.execute("spend_z", inputs={"spend": 14}, overrides=overrides) == {"spend_z": 2}


def test_a_project_gives_what_the_command_gives(tmp_path):
    command = [sys.executable, "-m", "wadi", "run", "-C", ROOT / "examples/marketing", "--format", "json"]
    printed = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    assert project("marketing").build().execute(into="pyarrow").to_pydict() == printed


def test_profiles_config_and_settings():
    builder = wadi.Builder().with_project(ROOT / "examples/absenteeism/wadi.toml", profile="anonymous")
    builder.with_settings(runs={"record": False})
    south = builder.build().execute("feature_set")["feature_set"]
    north = builder.with_config({"hemisphere": "north"}).build().execute("feature_set")["feature_set"]
    assert south.column_names == ["is_summer", "season_1", "season_2", "season_3", "season_4"]
    assert (south["is_summer"][0].as_py(), north["is_summer"][0].as_py()) == (True, False)
    with pytest.raises(wadi.DeniedError, match="read"):
        builder.with_settings(grants={"loader": {"read": ["modules/"]}}).build().execute()
    with pytest.raises(wadi.ConfigError, match="limit"):
        wadi.Builder().with_settings(limit={}).build()


def test_a_module_is_a_path_a_reference_bytes_or_an_import(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_rules.py").write_text("def doubled(x: int) -> int:\n    return 2 * x\n")
    import my_rules

    for source in ("my_rules.py", tmp_path / "my_rules.py", my_rules):
        driver = wadi.Builder().with_modules(source).build()
        assert driver.execute("doubled", inputs={"x": 2}) == {"doubled": 4}
        assert {(own.module, own.sandboxed) for own in driver.what_is_downstream_of("doubled")} == {
            ("my_rules", True)
        }

    crate = ROOT / "examples/marketing/modules/features"
    subprocess.run([sys.executable, "-m", "wadi", "build", crate, "-o", "built.wasm"], check=True)
    driver = (
        wadi.Builder().with_modules("wadi:local", features=(tmp_path / "built.wasm").read_bytes()).build()
    )
    assert driver.execute("spend_mean", inputs={"spend": [1, 2]}) == {"spend_mean": 1.5}
    with pytest.raises(wadi.ConfigError, match="two modules are named `features`"):
        wadi.Builder().with_modules("a/features.py", "oci://example.com/team/features:^1.2")


def test_materialize(tmp_path, marketing):
    (tmp_path / "spend.csv").write_text("spend\n1\n3\n")
    driver = sandboxed(
        "from wadi_sdk import Table\ndef rows(raw: Table) -> int:\n    return len(raw)\n"
        "def label(name: str) -> str:\n    return name.upper()"
    ).build()
    saved, found = driver.materialize(
        wadi.from_("raw", tmp_path / "spend.csv"),
        wadi.to("written", ["rows", "label"], tmp_path / "{name}.parquet", compression="zstd"),
        additional_vars=["rows"],
        inputs={"name": "out"},
    )
    assert (list(saved), saved["written"]["rows"], found) == (["written"], 1, {"rows": 2})
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [{"rows": 2, "label": "OUT"}]


def test_a_bundle_pins_the_folds(tmp_path, marketing):
    marketing.fit("spend_z", tmp_path / "fitted.bundle", inputs={"spend": [1.0, 2.0, 3.0]})
    assert marketing.execute("spend_z", inputs={"spend": 5.0}, bundle=tmp_path / "fitted.bundle") == {
        "spend_z": 3
    }


def test_errors_have_types(marketing, absenteeism):
    with pytest.raises(wadi.RequestError, match="spend_z"):
        marketing.validate_execution("spend_zz", inputs=SIX_ROWS)
    with pytest.raises(wadi.RequestError, match='with inputs={"signups": VALUE}, or as a column of `data`'):
        marketing.validate_execution("spend_per_signup", inputs={"spend": 1})
    with pytest.raises(wadi.DataError, match="spend"):
        marketing.execute("spend_mean", inputs={"spend": object()})
    with pytest.raises(wadi.CheckError, match="`age`"):
        absenteeism.execute("age_mean", overrides={"age": [30, 300]})
    with pytest.raises(TypeError, match="input"):
        marketing.execute("spend_mean", input=SIX_ROWS)
    with pytest.raises(wadi.GraphError, match="cycle"):
        sandboxed("def a(b: int) -> int: return b\ndef b(a: int) -> int: return a").build().validate()
    with pytest.raises(wadi.NodeError, match="ZeroDivisionError") as raised:
        sandboxed("def inverse(x: int) -> float:\n    return 1 / x").build().execute(
            "inverse", inputs={"x": [1, 0]}
        )
    assert raised.value.problems[0][2:] == ("inline", "inverse", 1, "inline.py:1")


def test_hooks_and_logs(caplog):
    builder, lines = sandboxed("def loud(x: int) -> int:\n    print('hello', x)\n    return x"), []
    with caplog.at_level(logging.INFO, "wadi"):
        builder.with_hooks(lines.append).build().execute("loud", inputs={"x": 7})
    assert "loud: hello 7" in caplog.text
    assert (lines[0]["event"], lines[-1]["event"]) == ("started", "finished")
    summaries = {line["name"]: line["summary"] for line in lines if line["event"] == "node"}
    assert summaries["loud"]["value"] == "7"
    with pytest.raises(ZeroDivisionError):
        builder.with_hooks(lambda _: 1 / 0).build().execute("loud", inputs={"x": 7})


def test_lineage(absenteeism):
    def names(variables):
        return {own.name for own in variables}

    assert names(absenteeism.list_available_variables(tag_filter={"model": None})) == {
        "seasonal_model",
        "linear_model",
    }
    assert names(absenteeism.what_is_upstream_of("has_pet")) == {"has_pet", "pet", "raw_data_set", "folder"}
    assert names(absenteeism.what_is_the_path_between("age", "age_z")) == {
        "age",
        "age_mean",
        "age_std_dev",
        "age_z",
    }
    reached = names(absenteeism.what_is_downstream_of("tag:pii"))
    assert "linear_model" in reached and "seasonal_model" not in reached
    assert json.loads(absenteeism.export_execution("has_pet"))["targets"] == [["has_pet"]]


def test_pictures(tmp_path, marketing):
    assert "avg_3wk_spend" in "".join(ElementTree.fromstring(marketing._repr_svg_()).itertext())
    marketing.visualize_execution(["spend_z"], tmp_path / "run.dot", overrides={"spend_mean": 1}, orient="TB")
    drawn = (tmp_path / "run.dot").read_text()
    assert "rankdir=TB" in drawn.replace('"', "") and "spend_std_dev" in drawn and "signups" not in drawn
    assert "signups" not in marketing.display_upstream_of("spend_z").render("mermaid")
    with pytest.raises(wadi.RequestError):
        marketing.display_downstream_of("nothing")


def test_the_cell_magic():
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance()
    shell.run_cell("%load_ext wadi\nimport wadi").raise_error()
    drawn = shell.run_cell(
        "%%wadi_module rules\ndef peek(path: str) -> str:\n    return open(path).read()"
    ).result
    assert "peek" in shell.display_formatter.format(drawn)[0]["image/svg+xml"]
    run = shell.run_cell(
        f"wadi.Builder().with_modules(rules).build().execute('peek', inputs={{'path': {__file__!r}}})"
    )
    assert isinstance(run.error_in_exec, wadi.NodeError) and "rules.py:2" in str(run.error_in_exec)


def test_the_example_inside_hamilton():
    printed = subprocess.run(
        [sys.executable, ROOT / "examples/embedded/in_hamilton.py"],
        check=True,
        capture_output=True,
        text=True,
    )
    assert "2024-02-05" in printed.stdout
