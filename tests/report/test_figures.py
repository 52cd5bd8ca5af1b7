import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from report.studies import AWKWARD
from sklearn.metrics import auc
from typer.testing import CliRunner

import fsdask
from fsdask.cli import app
from fsdask.report.plotting.algorithm_styles import nth_style
from fsdask.report.plotting.plot import FIGURES


def legend_of(figure):
    legend = figure.axes[0].get_legend()
    return dict(zip((t.get_text() for t in legend.texts), legend.legend_handles, strict=True))


def lines_like(figure, name):
    handle = legend_of(figure)[name]
    look = handle.get_color(), handle.get_linestyle()
    return [x for x in figure.axes[0].lines if (x.get_color(), x.get_linestyle()) == look]


@pytest.mark.parametrize("name", FIGURES)
def test_names_stay_text_in_every_figure(awkward, tmp_path, name):
    where = {} if name.endswith("ranks") else {"dataset": "$d$", "k": 5}
    fsdask.plot(awkward, name, tmp_path / "f.svg", positive="$y$", **where)
    texts = ElementTree.parse(tmp_path / "f.svg").iterfind(".//{*}text")
    shown = "\n".join(each.text or "" for each in texts)  # mathematics would be in <tspan>
    for label in AWKWARD + ["$d$"] * bool(where):
        assert label in shown


def test_a_profile_shows_the_values_of_the_query(sweep):
    figure = fsdask.plot(sweep, "accuracy", dataset="narrow", classifier="1nn", metric="mcc")
    [line] = lines_like(figure, "relieff")
    expected = sweep.score("mcc", dataset="narrow", classifier="1nn", algorithm="relieff", k=[2, 5])
    assert_allclose(line.get_xydata(), np.c_[[2, 5], expected.values.ravel()])


def test_chance_is_drawn_where_the_study_has_no_random_selector(sweep):
    figure = fsdask.plot(sweep, "stability", dataset="d0", algorithm="relieff", measure="sim_id")
    [line] = lines_like(figure, "random selection")
    assert_allclose(line.get_ydata(), np.array([2, 5, 10]) / 40, atol=0.06)
    assert "random selection" not in legend_of(fsdask.plot(sweep, "stability", dataset="d0"))


@pytest.mark.filterwarnings("ignore:no positive class")
@pytest.mark.parametrize(
    ("dataset", "classifier"), [("d1", "svm"), ("d1", "1nn"), ("narrow", "svm")]
)
def test_the_mean_roc_curve_is_that_of_the_splits_curves(sweep, dataset, classifier):
    where = {"dataset": dataset, "algorithm": "relieff", "k": 2, "classifier": classifier}
    figure = fsdask.plot(sweep, "roc", **where)
    curves = [own for _, own in sweep.roc(**where).groupby(["positive", "repeat", "fold"])]
    area = np.mean([auc(own["fpr"], own["tpr"]) for own in curves])
    [line] = lines_like(figure, f"relieff, AUC {area:.3f}")
    x, y = line.get_xydata()[1:].T
    expected = np.mean([np.interp(x + 1e-12, own["fpr"], own["tpr"]) for own in curves], axis=0)
    assert_allclose(y, expected, atol=1e-9)


def test_the_heat_map_shows_how_often_each_feature_was_selected(sweep):
    ax = fsdask.plot(sweep, "selection", dataset="d0", k=2).axes[0]
    selected = sweep.to_xarray()["selected"].sel(dataset="d0", k=2).values
    columns = [int(label.get_text()[1:]) for label in ax.get_yticklabels()]
    expected = [(selected == column).sum(axis=(1, 2, 3)) / 6 for column in columns]
    assert_allclose(ax.collections[0].get_array(), expected)


def test_an_algorithm_keeps_its_colour_whatever_else_is_shown(sweep):
    among_all = fsdask.plot(sweep, "stability", dataset="d0")
    own = Figure()
    assert fsdask.plot(sweep, "tradeoff", dataset="d1", algorithm="relieff", ax=own.gca()) is own
    assert legend_of(own)["relieff"].get_color() == legend_of(among_all)["relieff"].get_color()
    assert len({nth_style(n) for n in range(140)}) == 140


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_the_command_saves_by_suffix(sweep, tmp_path, suffix, start):
    out = tmp_path / f"f.{suffix}"
    arguments = ["plot", str(sweep._storage.location), "stability_ranks", "--out", str(out)]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert out.read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (["stabilty"], {}, "Did you mean 'stability'"),
        (["stability"], {}, "shows one dataset. Name one of 'd0'"),
        (["selection"], {"dataset": "d0"}, "shows one k"),
        (["selection"], {"dataset": "narrow", "k": 10}, "Nothing has been selected"),
        (["accuracy_ranks"], {"dataset": "d0"}, "two sources"),
        (["times", "study.toml"], {}, "ending in .svg"),
        (["times", "absent/f.svg"], {}, "no folder absent"),
    ],
)
def test_mistakes_are_explained(sweep, arguments, keywords, message):
    with pytest.raises(fsdask.QueryError, match=message):
        fsdask.plot(sweep, *arguments, **keywords)


def test_a_notebook_shows_results_and_figures(awkward):
    view = awkward._repr_html_()
    assert "<b>x</b>" not in view
    assert "&lt;b&gt;x&lt;/b&gt;" in view
    assert "<th>failed</th>" in view
    assert fsdask.plot(awkward, "times", dataset="$d$")._repr_png_().startswith(b"\x89PNG")


def test_queries_and_help_load_nothing_that_draws():
    code = (
        "import sys, fsdask.cli; assert 'pandas' not in sys.modules; import fsdask.analysis; "
        "assert not {'matplotlib', 'jinja2'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
