"""`logic`: a loop with branches over each row's text, which expression libraries cannot state."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from features import compare, hamilton_from_source
from measure import ROOT, Setup

MODULE = ROOT / "tests/modules/bench_logic"
WORDS = (
    "the a café delivery was slow. but (and) quality excellent! (we think really) would order again? queue"
)


def reading_ease(text: str) -> float:
    sentences = words = syllables = depth = 0
    in_word = in_vowels = False
    for letter in text:
        if letter == "(":
            depth += 1
        elif letter == ")":
            depth = max(depth - 1, 0)
        elif depth > 0:
            continue
        elif letter.isalpha():
            is_vowel = letter in "aeiouy"
            words += not in_word
            syllables += is_vowel and not in_vowels
            in_word, in_vowels = True, is_vowel
        else:
            sentences += in_word and letter in ".!?"
            in_word = in_vowels = False
    return 206.835 - 1.015 * words / max(sentences, 1) - 84.6 * syllables / max(words, 1)


def random_texts(rows: int) -> pa.Table:
    """Thirty words each."""
    words, random = pa.array(WORDS.split()), np.random.default_rng(0)
    columns = [words.take(random.integers(len(words), size=rows)) for _ in range(30)]
    return pa.table({"text": pc.binary_join_element_wise(*columns, " ")})


def hamilton_on_pandas(scratch: Path) -> Any:
    source = "import pandas as pd\n" + inspect.getsource(reading_ease).replace("def ", "def _")
    source += "def reading_ease(text: pd.Series) -> pd.Series:\n    return text.map(_reading_ease)\n"
    return hamilton_from_source(scratch, "logic_on_pandas", source)


def logic(setup: Setup) -> None:
    hamilton = hamilton_on_pandas(setup.scratch)
    for rows in (1_000, 100_000):
        table = random_texts(rows)
        inputs = {"text": table["text"].to_pandas()}
        peers = {
            "Hamilton on pandas": lambda inputs=inputs: hamilton.execute(["reading_ease"], inputs=inputs)
        }
        compare(setup, f"logic, {rows:,} rows", table, dict(peers), MODULE, ["reading_ease"])
