"""Requests, seeded draws and needs."""

import json
import unittest
from typing import Any

from wadi_sdk import Http, Response, Rng
from wadi_sdk._runtime.errors import Failure
from wadi_sdk._runtime.source import Source


def required(text: str) -> Any:
    [(_, document)] = Source("it.py", f"from wadi_sdk import *\n{text}".encode()).describe()
    return json.loads(document)["required"]


class Requests(unittest.TestCase):
    def test_a_request_is_built_without_changing_its_start(self) -> None:
        start = Http.post("https://example.com/")
        built = start.query("n", 1).query("all", True).header("X-Name", "a").json([1]).accept(404)
        expected = {
            "method": "POST",
            "url": "https://example.com/",
            "query": [["n", "1"], ["all", "true"]],
            "headers": {"x-name": "a", "content-type": "application/json"},
            "body": "[1]",
            "accept": [404],
        }
        self.assertEqual(json.loads(built.document()), expected)
        self.assertEqual(start, Http("POST", "https://example.com/"))

    def test_a_response_reads_json(self) -> None:
        self.assertEqual(Response(200, '{"a": 1}').json(), {"a": 1})


class Draws(unittest.TestCase):
    def test_the_bits_are_splitmix64(self) -> None:
        rng = Rng(0)
        self.assertEqual([rng.next_u64(), rng.next_u64()], [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4])

    def test_an_integer_stays_in_its_range(self) -> None:
        self.assertEqual({Rng(state).integer(-1, 2) for state in range(50)}, {-1, 0, 1})
        with self.assertRaises(ValueError):
            Rng(0).integer(1, 1)


class Attributes(unittest.TestCase):
    def test_types_set_attributes(self) -> None:
        self.assertEqual(required("def f(_rng: Rng) -> Http: ..."), {"draws": "rng", "http": True})
        self.assertEqual(required("def f() -> Http | None: ..."), {"http": True})

    def test_a_second_rng_is_refused(self) -> None:
        with self.assertRaisesRegex(Failure, "one `Rng`"):
            required("def f(a: Rng, b: Rng) -> int: ...")

    def test_needs_and_columns_pass_through(self) -> None:
        decorators = "@needs(clock=True)\n@node(needs={'read': ['a/']}, columns={'t': ['id']})\n"
        expected = {"needs": {"clock": True, "read": ["a/"]}, "columns": {"t": ["id"]}}
        self.assertEqual(required(decorators + "def f(t: Table) -> int: ..."), expected)
