"""The docs' nodes. Those of a page make one module."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pages import Folder, blocks, replaced

PRELUDE = """
#![allow(unused_imports, unused_variables, dead_code)]
use std::collections::BTreeMap;
use wadi_sdk::{prelude::*, serde_json::json};
#[derive(Default, Record)]
struct Split { train: f64, test: f64 }
#[derive(Default, Opaque, serde::Serialize, serde::Deserialize)]
struct Model;
"""
FILES = {
    "rows.csv": "day,customer,spend,price,quantity,is_train,id\n"
    "2024-01-01,a,1,1,3,true,1\n2024-01-02,a,3,5,1,true,2\n",
    "data/staff.csv": "id,age,name,city\na,17,Ann,Oslo\nb,40,Bo,Rome\n",
    "orders.csv": "customer_id,amount\n1,5\n1,20\n",
    "given.py": "def price(base: float) -> float:\n    return base\ndef forecast(sensor: float) -> float:\n"
    "    return sensor\ndef alert(sensor: float) -> bool:\n    return sensor > 2\n"
    "def spend(hours: float) -> float:\n    return hours\n",
}
# For each page: wadi.toml, the arguments of a run, and what that gives.
RUST = {
    "README.md": ("", "spend_z --input spend=[1,2,3]", [-1, 0, 1]),
    "docs/checks.md": (
        "config = { part = 1, total = 4, hours = 2, rate = 3, budget = 9 }",
        "share spend",
        0.25,
        6,
    ),
    "docs/http.md": ("grants.page.http = 'POST HOST'", "sentiment --input review=good", "fine"),
    "docs/modules.md": (
        "config = { folder = 'data', signups = 2 }\nfrom = 'rows.csv'\nnodes.few.alias = 'adults'",
        "spend_per_signup avg_3wk_spend average_price running_total few is_train --input seed=1",
        [0.5, 1.5],
        [1, 2],
        2,
        [1, 4],
        [{"id": "b", "age": 40, "name": "Bo", "city": "Rome"}],
    ),
    "docs/sql.md": ("config.least = 10\nnodes.orders.load = 'orders.csv'", "total", [20]),
    "docs/storage.md": (
        "grants.page.write = 'gs/'\nnodes.orders.load = 'orders.csv'\n"
        "nodes.saved = { use = 'save_daily', bind.data = 'orders', extract = ['location'] }",
        "location --input day=2024-01-31",
        "gs/archive/2024/2024-01-31.parquet",
    ),
    "docs/modelling/failures.md": ("config.folder = 'data'", "orders", [{"customer_id": 1, "amount": 20}]),
    "docs/modelling/fan-out.md": ("", "best_score --input max_depth=3 --from train=rows.csv", 0),
    "docs/modelling/groups.md": (
        "config = { rent = 1, food = 2, features = ['rent'] }",
        "costs score",
        53,
        0,
    ),
    "docs/modelling/parameterize.md": (
        "config = { season = 1, weekday = 1 }",
        "is_spring is_monday",
        True,
        False,
    ),
    "docs/modelling/steps.md": (
        "modules.given = 'given.py'\nconfig = { clean = true, hours = 5000, sensor = 1, base = 10 }",
        "spend forecast alert price",
        1000,
        3,
        True,
        9,
    ),
    "docs/modelling/subgraphs.md": ("", "svm.fit --from train=rows.csv", None),
    "docs/modelling/tables.md": (
        "config = { folder = 'data', age_z = 1.5 }\n"
        "nodes = { age_z.input = 'f64', season_1.alias = 'age_z' }",
        "employee bonus train feature_set --from rows=rows.csv",
        ["a", "b"],
        [0, 0],
        0,
        [{"age_z": 1.5, "season_1": 1.5}],
    ),
    "docs/modelling/variants.md": (
        "config = { pricing = 'peak', region = 'us', base = 2, demand = 3 }",
        "price",
        6,
    ),
    "docs/modelling/windows.md": (
        "from = 'rows.csv'\nnodes.day.input = 'date'\n"
        "nodes.last_2 = { use = 'rolling', bind = { value = 'spend', length = 2 } }",
        "weekly_spend train_mean last_2 spend_z",
        [1, 4],
        2,
        [1, 2],
    ),
}


class Answers(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.answer(b'"fine"')

    def do_GET(self):
        self.answer(b'{"rate": 1.25}')

    def answer(self, body):
        self.send_response(200)
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def hosts():
    with HTTPServer(("127.0.0.1", 0), Answers) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        names = ["HOST", "https://api.example.com", "https://rates.example.com"]
        yield dict.fromkeys(names, f"http://127.0.0.1:{server.server_port}")
        server.shutdown()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """One for all pages, so that the SDK is built once."""
    folder = Folder(tmp_path_factory.mktemp("project"))
    folder.sh("wadi new .")
    for name, text in FILES.items():
        folder.write(name, text)
    folder.write("wadi.toml", "nodes = { staff.load = 'data/staff.csv', orders.load = 'orders.csv' }")
    folder.sh(
        "wadi run --to staff=data/people.parquet --to orders=data/orders.parquet --where 'orders: amount > 9'"
    )
    return folder


def results(project, hosts, module, toml, arguments):
    manifest = f"{toml}\nmodules.page = '{module}'\ngrants.page.read = 'data/'"
    project.write("wadi.toml", replaced(manifest, hosts))
    return list(project.run(arguments).values())


@pytest.mark.parametrize("page", RUST)
def test_rust(project, hosts, page):
    toml, arguments, *expected = RUST[page]
    nodes = [block for block in blocks(page, "rust") if "#[node" in block or "declare!" in block]
    source = replaced("".join(nodes), hosts | {"{ ... }": "{ Default::default() }"})
    project.write("modules/features/src/lib.rs", PRELUDE + source)
    assert results(project, hosts, "modules/features", toml, arguments)[: len(expected)] == expected


def test_sql(project, hosts):
    project.write("page.sql", "".join(blocks("docs/sql.md", "sql")))
    found = results(project, hosts, "page.sql", RUST["docs/sql.md"][0], "totals")
    assert found == [[{"customer_id": 1, "total": 20}]]


def test_python(project, hosts):
    imports = "from dataclasses import dataclass\nfrom typing import Self\nfrom wadi_sdk import *\n"
    project.write("page.py", imports + replaced("".join(blocks("docs/python.md", "python")), hosts))
    toml = (
        "grants.page.http = 'HOST'\nconfig = { signups = 2, currency = 'EUR', seed = 1 }\nfrom = 'rows.csv'"
    )
    nodes = "spend_per_signup avg_3wk_spend spend_mean average_price rate adults is_train"
    *found, adults, is_train = results(
        project, hosts, "page.py", toml, f"{nodes} --from people=data/staff.csv"
    )
    assert found == [[0.5, 1.5], [1, 2], 2, 2, 1.25]
    assert [row["initial"] for row in adults] == ["B"] and len(is_train) == 2
