"""table.tex must fit a two-column page. These tests are skipped without pdflatex."""

import json
import re
import shutil

import pytest
from support.program import ROOT, run_command, run_osgar
from support.sweeps import FAST_OVERRIDES, write_sweep_file

pytestmark = pytest.mark.skipif(not shutil.which("pdflatex"), reason="requires pdflatex")

SWEEP_PATHS = sorted((ROOT / "configs/sweeps").glob("*.yaml"))
DATA_OVERRIDES = ["data.clips=80", "data.videos=10", "data.slots=4"]
DOCUMENT = r"\documentclass[twocolumn]{article}\begin{document}Text.\input{table}\end{document}"


@pytest.fixture(scope="module")
def finished_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    overrides = [*FAST_OVERRIDES, "train.calibration_networks=0"]
    run_osgar("train", "demo", *overrides, "--out", directory)
    return directory


def check_table_fits(directory, finished_run, *arguments):
    """Tabulates a sweep with `finished_run` as its every run, compiles it and returns its LaTeX."""
    arguments = ["sweep", *arguments, *DATA_OVERRIDES, "model.width=16", "--out", directory]
    # Without sbatch on PATH, the submission fails after the runs have been planned.
    run_osgar(*arguments, "--slurm", expected_status=2, env={"PATH": str(directory)})
    for record_path in directory.glob("runs/*/run.json"):
        fingerprint = json.loads(record_path.read_text())["data_fingerprint"]
        shutil.copytree(finished_run, record_path.parent, dirs_exist_ok=True)
        record = json.loads(record_path.read_text()) | {"data_fingerprint": fingerprint}
        record_path.write_text(json.dumps(record))
    run_osgar(*arguments, "--table-only")
    (directory / "paper.tex").write_text(DOCUMENT)
    result = run_command("pdflatex", "-interaction=nonstopmode", "paper", cwd=directory)
    assert "Overfull" not in result.stdout
    assert "Float too large" not in result.stdout
    latex = (directory / "table.tex").read_text()
    assert r"\label{tab:" in latex
    return latex


@pytest.mark.parametrize("sweep_path", SWEEP_PATHS, ids=lambda path: path.stem)
def test_builtin_sweep_fits(sweep_path, finished_run, tmp_path):
    overrides = ["model.weights=none"] if sweep_path.stem.endswith("rgb") else []  # no download
    check_table_fits(tmp_path, finished_run, sweep_path, *overrides, "--base", "demo", "seeds=0,1")


def test_table3_fits_with_two_datasets_and_published_values(finished_run, tmp_path):
    (tmp_path / "demo.yaml").write_text("extends: demo\ndata: {clips: 80, videos: 10, slots: 4}")
    text = (ROOT / "configs/sweeps/table3.yaml").read_text()
    text = re.sub(r"config: .*}", "config: demo.yaml, videos: 10, clips: 80}", text)
    bases = "bases: [{name: Volleyball, extends: demo}, {name: CAD, extends: demo}]"
    (tmp_path / "sweep.yaml").write_text(text.replace("base: volleyball-v1", bases))
    latex = check_table_fits(tmp_path, finished_run, tmp_path / "sweep.yaml", "--seeds", "0,1")
    assert r"\multicolumn{4}{|c}{Volleyball} & \multicolumn{4}{|c}{CAD}" in latex
    assert "(89.21)" in latex


def test_long_names_and_many_columns_fit(finished_run, tmp_path):
    metrics = "accuracy, auroc, aupr, fpr95, fpr95_unknown_positive, oscr, open_macro_f1, ece"
    sweep_path = write_sweep_file(
        tmp_path,
        f"rows: [{{name: {'W' * 70}}}, {{name: '{'50% & more_ ' * 8}'}}]\n"
        f"grid: {{train.batch_size: {list(range(8, 20))}}}\n"
        f"compare_to: {'W' * 70}, train.batch_size=8\nmetrics: [{metrics}]\nseeds: [0, 1]",
    )
    assert "batch size 19" in check_table_fits(tmp_path, finished_run, sweep_path)
