import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading

import pytest
import wadi
from conftest import ROOT, SIX_ROWS, sandboxed

SPINS = "def spins(x: int) -> int:\n    print('spinning')\n    while x: pass\n    return x"


def mean_of(driver):
    return driver.execute("spend_mean", inputs=SIX_ROWS)["spend_mean"]


def test_a_pickle_needs_no_files(tmp_path):
    (tmp_path / "rules.py").write_text("def scaled(x: int, rate: int) -> int:\n    return x * rate")
    pickled = pickle.dumps(
        wadi.Builder().with_modules(tmp_path / "rules.py").with_config({"rate": 3}).build()
    )
    (tmp_path / "rules.py").unlink()
    assert pickle.loads(pickled).execute("scaled", inputs={"x": 2}) == {"scaled": 6}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_takes_drivers_and_gives_errors_back(marketing, method):
    expected = mean_of(marketing)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(mean_of, [marketing] * 4).get(60) == [expected] * 4
        with pytest.raises(wadi.RequestError, match="nothing"):
            pool.apply_async(marketing.execute, ["nothing"]).get(60)


def test_a_fork_inherits_a_driver_and_its_timeout():
    driver = sandboxed(SPINS).with_settings(limits={"inline": {"timeout": "500ms"}}).build()
    driver.execute("spins", inputs={"x": 0})

    def child():
        with pytest.raises(wadi.LimitError):
            driver.execute("spins", inputs={"x": 1})

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_other_threads_run_meanwhile(caplog):
    driver = sandboxed(SPINS).with_settings(limits={"inline": {"timeout": "1s"}}).build()
    thread, turns = (
        threading.Thread(
            target=lambda: pytest.raises(wadi.LimitError, driver.execute, "spins", inputs={"x": 1})
        ),
        0,
    )
    thread.start()
    while thread.is_alive():
        thread.join(0.01)
        turns += 1
    assert turns > 5


def test_ctrl_c_stops_a_run_and_the_driver_lives_on():
    program = f"""
import logging, wadi
logging.basicConfig(level="INFO")
builder = wadi.Builder().with_modules(wadi.Module("inline.py", {SPINS!r}))
driver = builder.with_settings(limits={{"inline": {{"timeout": "1h"}}}}).build()
try:
    driver.execute("spins", inputs={{"x": 1}})
except KeyboardInterrupt:
    print(driver.execute("spins", inputs={{"x": 0}}))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], cwd=ROOT.parent, **pipes) as child:
        try:
            next(line for line in child.stderr if "spinning" in line)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "{'spins': 0}\n"
        finally:
            child.kill()
