import pytest

from stream_nb.learners import FAMILY, CategoricalNB, GaussianNB


def _each(*left_out):
    members = [member for member in FAMILY if member not in left_out]
    return pytest.fixture(params=members, ids=lambda member: member.__name__)


@_each()
def learner(request):
    return request.param


@_each(CategoricalNB)
def of_numbers(request):
    """Each learner that takes numbers."""
    return request.param


@_each(GaussianNB)
def of_categories(request):
    return request.param


@_each(GaussianNB, CategoricalNB)
def of_both(request):
    return request.param
