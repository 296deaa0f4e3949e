"""The notebooks run at a small size, and the stored ones hold their sources' cells and outputs."""

import runpy

import jupytext
import nbformat
import pytest
from nbclient import NotebookClient

from solver_support import SMALL
from support import DATA, ROOT, TINY

NOTEBOOKS = ROOT / "notebooks"
SMALL_SIZES = {
    "train_your_first_agent": {"STEPS": 64, "TURNS": 1, "GAMES": 40},
    "run_a_tournament": {"RULES": TINY, "GAMES": 20},
    "perfect_play": {
        "DECK": "AA2233",
        "LIMIT": 4,
        "BOTS": ["honest", "perfect"],
        "RUNS": {},
        "GAMES": 20,
        "DECKS": ["AA2233"],
    },
    "when_to_call": {
        "RULES": {"deck": "AAAAA333", "stacks": 2, "limit": 5},
        "JUDGE": str(DATA / "run-2"),
        "GAMES": 200,
        "THRESHOLDS": [4, 6],
        "STACKS": ["3 A", "A"],
        "STOCKS": (2, 3),
        "LOW": "A",
        "HIGH": "3",
    },
}


@pytest.mark.parametrize("name", SMALL_SIZES)
def test_a_notebook_runs(name, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = jupytext.read(NOTEBOOKS / f"{name}.py")
    (sizes,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    sizes.source = "\n".join(f"{key} = {value!r}" for key, value in SMALL_SIZES[name].items())
    NotebookClient(notebook, timeout=600, kernel_name="python3").execute(cwd=tmp_path)
    assert sum(bool(cell.get("outputs")) for cell in notebook.cells) >= 3


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_stored_notebook_is_its_source_with_outputs(path):
    stored, source = nbformat.read(path, 4), jupytext.read(path.with_suffix(".py"))
    assert path.stem in SMALL_SIZES
    assert [cell.source for cell in stored.cells] == [cell.source for cell in source.cells]
    assert all(cell.execution_count for cell in stored.cells if cell.cell_type == "code")
    kinds = {output.output_type for cell in stored.cells for output in cell.get("outputs", [])}
    assert "execute_result" in kinds
    assert "error" not in kinds


def test_shuffling_the_stocks_changes_the_games():
    script = runpy.run_path(str(NOTEBOOKS / "shuffled_stocks.py"))
    rules = SMALL.changed({"bases": "down", "caller": "opponent", "max_turns": 100})
    scores = [
        tuple(script["play"](rules, ["solver", "honest"], 50, groups)[0])
        for groups in script["SHUFFLES"].values()
    ]
    assert len(set(scores)) == 3
