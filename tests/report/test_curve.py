import pytest

from rulec.data.opening import open_source
from rulec.learning.learner import Learner
from rulec.learning.options import LearnOptions
from rulec.learning.training_data import read_training_data
from rulec.report.curve import overfitting_curve
from rulec.report.page import report_page
from tests.samples import loans

NOISY = open_source(loans(400, 0, noise=0.2))


def learned(source, **given):
    options = LearnOptions.checked(jobs=1, **given)
    learner = Learner(read_training_data(source, options), options)
    model = learner.final_model(1)
    return model, overfitting_curve(learner, model)


@pytest.mark.parametrize("given", [{}, {"method": "classic"}, {"model": "tree"}])
def test_the_largest_model_fits_noise(given):
    model, curve = learned(NOISY, **given)
    smallest, *_, largest = curve.points
    assert smallest.size < largest.size
    assert largest.training > max(smallest.training, largest.validation)
    assert curve.chosen == len(model.outcomes) - (curve.unit == "rules")
    assert f"chosen: {curve.chosen}<" in report_page(model, NOISY, curve=curve)


def test_a_regression_is_scored_by_its_error():
    _, curve = learned(NOISY, model="tree", target="debt", task="regression")
    assert curve.points[-1].training < curve.points[0].training < curve.points[-1].validation


def test_where_there_is_no_curve():
    assert learned(NOISY, model="knn")[1] is learned(open_source(loans(12, 0)), model="tree")[1] is None
