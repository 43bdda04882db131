"""`browser`: `features` in the playground, in Chromium, against the Rust library on one core."""

import os
import subprocess

from features import MODULE, OUTPUTS, random_inputs
from measure import ROOT, Setup, medians, output_of, process_timer, report
from pyarrow import feather, parquet

WEB = ROOT / "host/playground/web"


def browser(setup: Setup) -> None:
    folder, table = setup.scratch / "browser", random_inputs(1_000_000)
    inputs, expected, found = folder / "inputs.arrow", folder / "native.arrow", folder / "browser.parquet"
    output_of([setup.wadi, "build", MODULE, "-o", folder / "features.wasm"])
    (folder / "wadi.toml").write_text(
        f"outputs = {OUTPUTS}\nfrom = 'inputs.arrow'\nmodules.features = 'features.wasm'\n"
    )
    feather.write_feather(table, inputs, compression="uncompressed", chunksize=table.num_rows)
    script = WEB / "node_modules/timer.mjs"
    bundle = ["--bundle", "--platform=node", "--format=esm", "--packages=external", f"--outfile={script}"]
    subprocess.run(
        [WEB / "node_modules/.bin/esbuild", WEB / "tests/timer.ts", *bundle, "--log-level=warning"],
        check=True,
    )
    os.environ["WADI_TEST_BINARY"] = str(setup.wadi)
    with (
        process_timer(["node", script, folder, found]) as page,
        process_timer(
            ["taskset", "--cpu-list", "0", setup.time_library, MODULE, "columns", inputs, expected, *OUTPUTS]
        ) as native,
    ):
        assert parquet.read_table(found).equals(feather.read_table(expected))
        report(
            "features, 1,000,000 rows, on one core",
            medians({"Wadi": native, "Wadi, in the playground": page}),
        )
