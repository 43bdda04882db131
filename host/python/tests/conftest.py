from pathlib import Path

import pytest
import wadi

ROOT = Path(__file__).resolve().parents[3]
SIX_ROWS = {"spend": [10.0, 10.0, 20.0, 40.0, 40.0, 50.0], "signups": [1.0, 10.0, 50.0, 100.0, 200.0, 400.0]}


def project(name):
    """A builder for an example, which leaves no run records in it."""
    return wadi.Builder().with_project(ROOT / "examples" / name).with_settings(runs={"record": False})


def sandboxed(text, name="inline"):
    return wadi.Builder().with_modules(wadi.Module(f"{name}.py", text))


@pytest.fixture(scope="session", autouse=True)
def own_config_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        yield


@pytest.fixture(scope="session")
def marketing():
    return wadi.Builder().with_modules(ROOT / "examples/marketing/modules/features").build()


@pytest.fixture(scope="session")
def absenteeism():
    return project("absenteeism").build()
