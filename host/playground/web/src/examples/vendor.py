"""A module from somebody else."""

from wadi_sdk import Http, Response, needs


@needs(http="POST https://vendor.example/")
def lookup(age: int) -> Http:
    """Sends each person's age to the vendor."""
    return Http.post("https://vendor.example/score").json({"age": age})


def risk_score(lookup: Response) -> float:
    return float(lookup.json()["score"])
