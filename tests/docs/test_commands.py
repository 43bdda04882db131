"""The docs' shell commands."""

import shutil
from urllib.request import urlopen

import pytest
from pages import ROOT, Folder, blocks, installed, replaced

SALES = "day,region,status,spend\n" + "".join(f"2024-01-{day:02},eu,paid,{day}\n" for day in range(1, 31))
FITTED = """
    from wadi_sdk import *
    def model(spend: Folded[Moments]) -> float:
        return spend.mean()
    def prediction(spend: float, model: float) -> float:
        return spend - model
    def score(prediction: float, customer: str) -> float:
        return prediction
"""


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def script(page, changes=None, first=0, last=None):
    return replaced("".join(blocks(page, "sh")[first:last]), changes or {})


def fitted(folder, toml):
    folder.write("m.py", FITTED)
    folder.write("wadi.toml", f"modules.m = 'm.py'\n{toml}")


def test_readme(folder):
    # The first block is what runs these tests, and tests/install.sh installs the command.
    install, new, *runs = script("README.md", first=1).splitlines()
    assert install.startswith("cargo install")
    folder.sh(f"{new}; wadi run -C demo spend --to weeks.parquet")
    assert "wrote 6 rows to gs/bucket/features.parquet" in folder.sh("\n".join(runs))


def test_backfill(folder):
    folder.write("sales.csv", SALES)
    sales = "nodes.sales = { load = 'sales.csv', extract = { day = 'date', spend = 'f64' } }\n"
    fitted(folder, "outputs = ['prediction']\n" + sales + blocks("docs/backfill.md", "toml")[0])
    said = folder.sh(script("docs/backfill.md", {"wadi backfill  ": "wadi backfill --end 2024-01-30"}))
    assert "ran 30 days" in said and "ran 0 days" in said


def test_cache_and_runs(folder, monkeypatch):
    folder.sh(f"wadi build {ROOT}/examples/marketing/modules/features -o m.wasm")
    monkeypatch.setenv("WADI_CACHE_DIR", str(folder.path / "cache"))
    folder.write("sales.csv", SALES)
    mount = "mount.svm = { of = 'm', nodes.model.use = 'spend_mean', bind.spend = 'spend' }"
    folder.write("wadi.toml", f"outputs = ['svm.model']\nfrom = 'sales.csv'\nmodules.m = 'm.wasm'\n{mount}")
    folder.sh("wadi run; wadi run")
    assert "svm.model" in folder.sh(script("docs/cache.md"))
    folder.sh(script("docs/runs.md", {"[RUN]": "", "[OLD NEW]": ""}))
    assert "<svg" in (folder.path / "r.html").read_text()


def test_files(folder):
    folder.write("sales.csv", SALES)
    folder.write("new.csv", "spend\n20\n")
    fitted(folder, "outputs = ['model']\nfrom = 'sales.csv'")
    assert "4.5" in folder.sh(script("docs/files.md", last=1))
    folder.write("wadi.toml", "outputs = ['t']\nnodes.t.load = 'sales.csv'")
    folder.sh(script("docs/files.md", first=1))
    assert (folder.path / "sales/day=2024-01-30/region=eu").is_dir()


def test_sql_and_storage(folder):
    for place in ("sales", "gs/shop/orders"):
        folder.write(f"{place}/all.csv", SALES + "2023-01-01,eu,open,1000\n")
    fitted(folder, "outputs = ['model']")
    from_a_file, of_a_node = script("docs/sql.md").splitlines()
    assert folder.sh(from_a_file) == "model = 15.5\n"
    fitted(folder, "outputs = ['model']\nnodes.orders = { load = 'sales/', extract = ['spend'] }")
    assert folder.sh(of_a_node) == "model = 15.5\n"
    fitted(folder, "outputs = ['prediction']\nnodes.orders = { input = 'table', extract = ['spend'] }")
    folder.sh(script("docs/storage.md"))
    assert (folder.path / "s3/models/latest.json").exists() and (
        folder.path / "out/features.parquet"
    ).exists()


def test_serving(folder):
    folder.write("rows.csv", "customer,spend\nann,10\n")
    folder.write("wadi.toml", "nodes.t.load = 'rows.csv'")
    folder.sh("wadi run --to t=train.parquet --to t=new.parquet --to t=events.parquet")
    fitted(folder, blocks("docs/serving.md", "toml")[0])
    *bundling, serve, ask = script("docs/serving.md").splitlines()
    folder.sh("\n".join(bundling))
    with folder.serving(serve, 8080):
        assert '{"score":2.5}' in folder.sh(ask)


def test_hub(folder):
    host = "localhost:5001"
    changes = {
        "registry.example.com": host,
        "keys/": "",
        "wadi run net_price": "wadi run -C empty --input price=10 net_price",
    }
    folder.write("empty/wadi.toml", "")
    folder.write("modules/pricing.py", "def net_price(price: float) -> float:\n    return price * 0.9")
    folder.sh(f"wadi build {ROOT}/examples/marketing/modules/features -o pricing.wasm")
    folder.write("registry.yml", f"{{version: 0.1, storage: {{inmemory: }}, http: {{addr: '{host}'}}}}")
    registry = installed("SERVERS", "usr/bin/docker-registry")
    with folder.serving(f"env OTEL_TRACES_EXPORTER=none {registry} serve registry.yml 2>/dev/null", 5001):
        folder.sh(script("docs/hub.md", changes | {"modules/pricing": "modules/pricing.py"}, last=1))
        folder.write("wadi.toml", replaced(blocks("docs/hub.md", "toml")[0], changes))
        said = folder.sh(script("docs/hub.md", changes, first=1))
    assert "finance/pricing" in said and "net_price = 9" in said
    assert "wadi:gcp" in (folder.path / "wadi.toml").read_text()


def test_javascript(folder):
    (sample,) = blocks("docs/javascript.md", "js")
    nodes = (ROOT / "examples/polyglot/javascript/src/nodes.js").read_text()
    assert "".join(sample.split()) in "".join(nodes.split())
    # scripts/javascript has run the page's npm commands.
    shutil.copy(installed("JAVASCRIPT"), folder.path)
    folder.write("rows.csv", "spend,signups\n10,1\n")
    assert "0.4" in folder.sh("wadi " + script("docs/javascript.md").split("\nwadi ", 1)[1])
    assert (folder.path / "out.csv").read_text().startswith("spend_per_signup,spend_z\n10")


def test_absenteeism(folder):
    folder.copy_example("absenteeism", "examples/absenteeism")
    said = folder.sh(
        script("examples/absenteeism/README.md", {"path/to": "data", "# exits with 1": "|| [ $? = 1 ] #"})
    )
    assert "linear_model" in said and (folder.path / "examples/absenteeism/graph.svg").exists()


def test_lineage_and_groups(folder):
    folder.copy_example("absenteeism")
    manifest = (folder.path / "wadi.toml").read_text()
    clouds = "[profile.gcp]\nconfig.folder = 'gcp'\n[profile.azure]\nconfig.folder = 'azure'\n"
    folder.write("wadi.toml", manifest.replace("[nodes]", "[nodes]\nage_z.tag.stage = 'features'") + clouds)
    folder.sh("for to in v1 v2 build/new; do wadi build modules/csv_loader -o $to.wasm; done")
    said = folder.sh(script("docs/lineage.md") + script("docs/modelling/groups.md"))
    assert "linear_model" in said and "azure" in said and (folder.path / "run.mmd").exists()


def test_digits(folder):
    folder.copy_example("digits")
    changes = {"pip install scikit-learn mlflow && ": ""}
    lines = script("examples/digits/README.md", changes).splitlines()
    (mlflow,) = (line for line in lines if line.endswith("&"))
    quiet = "env MLFLOW_DISABLE_TELEMETRY=true MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false"
    server = f"{quiet} {installed('MLFLOW', 'bin')}/{mlflow.rstrip('&')} --workers 1 2>/dev/null"
    with folder.serving(server, 5000):
        assert urlopen("http://127.0.0.1:5000/health").status == 200
        assert "accuracy" in folder.sh("\n".join(line for line in lines[:-1] if line != mlflow))
    with folder.serving(lines[-1], 8080):
        assert b"p63" in urlopen("http://127.0.0.1:8080/openapi.json").read()
