"""Nodes that see more than one row: windows, folds, columns and tables."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Self

from wadi_sdk import (
    Batch,
    Column,
    Count,
    Fold,
    Folded,
    Max,
    Min,
    Moments,
    Relation,
    Scan,
    Sql,
    Sum,
    Table,
    Window,
    bind,
    extract,
    node,
    schema,
    window,
)


@window(rows=2)
def pair_sum(x: Window[float]) -> float:
    return x.sum()


@window(rows=2)
def previous(x: Window[float]) -> float | None:
    return x.lag(1)


@window(rows=2, by="key")
def keyed_max(x: Window[float]) -> float:
    return x.max()


def present(x: Folded[Count[float]]) -> int:
    return x.count()


def every(x: Folded[Count[float | None]]) -> int:
    return x.count()


def total(weight: Folded[Sum[int]]) -> int:
    return weight.sum()


def least(x: Folded[Min[float]]) -> float | None:
    return x.min()


def last_key(key: Folded[Max[str]]) -> str | None:
    return key.max()


@node(by="key")
def key_mean(x: Folded[Moments]) -> float:
    return x.mean()


def is_a(key: str) -> bool:
    return key == "a"


@node(where="is_a")
def a_total(x: Folded[Sum[float]]) -> float:
    return x.sum()


@dataclass
class Weighted(Fold):
    total: float = 0.0
    weight: int = 0

    def update(self, value: float, weight: int) -> None:
        self.total += value * weight
        self.weight += weight

    def merge(self, later: Self) -> None:
        self.total += later.total
        self.weight += later.weight


@bind(pairs=["x", "weight"])
def weighted_mean(pairs: Folded[Weighted]) -> float:
    return pairs.total / pairs.weight


@node(per_row=True)
def running_weight(weight: Column[int]) -> Column[int]:
    return list(accumulate(weight))


def descending(weight: Column[int]) -> Column[int]:
    weight.sort(reverse=True)
    return weight


@dataclass
class Person:
    name: str
    age: int


@extract(age=int)
def people() -> Table:
    return Table.from_records([Person("Ada", 36), Person("Bo", 9), Person("Cy", 18)])


def adults(people: Batch) -> Batch:
    return people.filter(age >= 18 for age in people["age"])


@schema(initial=str)
def initialled(adults: Batch) -> Batch:
    return adults.with_column("initial", [name[0] for name in adults["name"]])


def oldest(people: Table) -> str:
    return max(people.records(Person), key=lambda person: person.age).name


def reversed_rows(anything: Table) -> Table:
    return anything.take(reversed(range(len(anything))))


def scanned(path: str) -> Scan:
    return Scan(path, delimiter=";")


def older(people: Relation, least_age: int = 18) -> Sql:
    return Sql("SELECT name FROM people WHERE age > $least_age")
