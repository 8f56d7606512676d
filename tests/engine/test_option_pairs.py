"""Every pair of options is in a model whose whole sweep passes the joint-distribution test, or is refused.

Two of the models are in the test command. To run all: pytest tests/engine/test_option_pairs.py -m ""
"""

import itertools
import random

import pytest
from covering import covering_array, pairs_in, pairs_of
from joint import REPLICATES, assert_invariant
from option_models import BERKSON, KNOWN, OPTIONS, REPEATED, TRIPLES, plan_for

import mismeasure as mm
from mismeasure.plan.moves import assign_moves


def but(option, *values):
    return tuple(each for each in OPTIONS[option] if each not in values)


def rule(**values):
    return {option: (each,) if isinstance(each, str) else each for option, each in values.items()}


BENT = ("quadratic", "smooth", "product")
# What is refused with a ModelError, and words from its reason.
REFUSED = [
    (rule(family="gaussian", link=but("link", "identity", "log")), "for the gaussian family"),
    (rule(family=("bernoulli", "binomial"), link=("identity", "log")), "for the (bernoulli|binomial) family"),
    (rule(family=("poisson", "negative_binomial", "gamma"), link=but("link", "log")), "link must be"),
    (rule(family="ordinal", link=but("link", "logit", "probit")), "for the ordinal family"),
    (rule(family=but("family", "gaussian", "gamma"), response="measured"), "is discrete"),
    (rule(family=but("family", "gaussian", "ordinal"), place="residual"), "residual is only for"),
    (rule(family="bernoulli", spread="spline"), "Under family='ordinal'"),
    (rule(measurement=BERKSON, response="measured"), "already says how its true values arise"),
    (rule(measurement="Berkson", place="latent"), "already says how its true values are spread"),
    (rule(law="WeightedDP", place=("latent", "error")), "must be a law"),
    (rule(link="logit", place="residual"), "residual is its link|residual is only for"),
    (rule(term="no_x", place="latent"), "whose law is set by residual"),
    (rule(measurement=BERKSON, term="log", error_scale="add"), "can make it negative"),
    (rule(family="gaussian", link="log", response="measured", term=BENT), "needs terms that are linear"),
    (rule(measurement=KNOWN + BERKSON, place="error"), "takes no error: its error is normal"),
    (rule(measurement=but("measurement", *KNOWN), limits=("soft", "hard")), "only Known has limits"),
    (rule(measurement=but("measurement", *REPEATED), variance="spline"), "only Replicates learn"),
]
# There is nothing to write down.
EMPTY = [
    rule(term="no_x", response="exact"),  # nothing is measured
    rule(place="nowhere", law=but("law", "Gaussian")),  # with every law Gaussian, none has a place
    rule(place=but("place", "nowhere"), law="Gaussian"),
    rule(measurement="learned_sd", limits="hard"),  # one sd serves all rows, so none can be without
]
# Pairs that need a third choice, all of whose values are ruled out above.
IMPLIED = [
    rule(limits=("soft", "hard"), place="error"),  # only Known has limits
    rule(limits=("soft", "hard"), variance="spline"),
    rule(law="WeightedDP", family=but("family", "gaussian", "ordinal")),  # it is a residual's law
    rule(law="WeightedDP", link=("logit", "cloglog")),
    rule(place="residual", link="cloglog"),
    rule(link=but("link", "identity", "log"), response="measured"),  # these links are for discrete responses
    rule(term="no_x", link=but("link", "identity", "log")),  # with no x, the response is measured
    rule(term="no_x", family=but("family", "gaussian", "gamma")),
    rule(term="no_x", measurement=BERKSON),
]
FORBIDDEN = [each for each, _ in REFUSED] + EMPTY
MODELS = covering_array(OPTIONS, FORBIDDEN)
QUICK = random.Random(0).sample([each for each in MODELS if each["term"] in ("linear", "interaction", "log")], 2)


def breaks(choice, forbidden):
    return all(choice[option] in values for option, values in forbidden.items())


def test_every_pair_is_in_a_model_or_is_listed():
    listed = set().union(*(pairs_of(each) for each in FORBIDDEN + IMPLIED if len(each) == 2))
    assert pairs_of(OPTIONS) - set().union(*map(pairs_in, MODELS)) == listed


@pytest.mark.parametrize(("refused", "reason"), REFUSED)
def test_refusals_say_why(refused, reason):
    for values in itertools.product(*refused.values()):
        choices = (model | dict(zip(refused, values, strict=True)) for model in MODELS)
        plainest = min(choices, key=lambda choice: sum(breaks(choice, each) for each in FORBIDDEN))
        with pytest.raises(mm.ModelError, match=reason):
            plan_for(plainest)


@pytest.mark.parametrize(
    "choice",
    [
        pytest.param(each, id="-".join(each.values()), marks=() if each in QUICK else pytest.mark.long)
        for each in MODELS + TRIPLES
    ],
)
def test_whole_sweep(choice, effort):
    plan = plan_for(choice)
    assert_invariant(plan, assign_moves(plan), REPLICATES * effort // 3, sweeps=5)
