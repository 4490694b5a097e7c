import subprocess
import sys
from pathlib import Path


def test_sentences_without_the_name_move_closer_to_berlin():
    printed = subprocess.check_output(
        [sys.executable, Path(__file__).parents[2] / "examples/berlin.py"], text=True
    )
    _, _, its, the_city = printed.splitlines()
    for line in (its, the_city):
        isolated, classic, auto = map(float, line.split()[:3])
        assert min(classic, auto) > isolated + 0.02
