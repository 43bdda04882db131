"""Writes data/digits.csv from the copy in scikit-learn."""

from pathlib import Path

from sklearn.datasets import load_digits

images, targets = load_digits(return_X_y=True)
lines = [",".join([*(f"p{pixel}" for pixel in range(64)), "target"])]
lines += [
    ",".join(f"{value:.0f}" for value in (*image, target))
    for image, target in zip(images, targets, strict=True)
]
path = Path(__file__).parent / "data/digits.csv"
path.parent.mkdir(exist_ok=True)
path.write_text("\n".join(lines) + "\n")
