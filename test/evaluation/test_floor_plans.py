import numpy as np
import pytest

from mirror_training.evaluation import floor_plans
from mirror_training.scenes.floor_plan import FloorPlan, Gap, Glazing

PLAN = FloorPlan(
    size=(8, 4),
    walls={"south": (0, 0, 0, 8)},
    doorways=[Gap("south", 5, 1.0), Gap("south", 7, 1.0, "niche", sill=1.0)],
    mirrors={"hall": Glazing("south", 2, 1.0)},
    lamps=[],
)


def test_the_worse_end_counts_whichever_way_a_surface_runs():
    ends = PLAN.glass_of("hall") + np.array([(0.03, 0), (0.2, 0)])
    assert floor_plans.errors(PLAN, [ends[::-1]]) == {"hall": pytest.approx(0.2)}
    assert floor_plans.errors(PLAN, []) == {"hall": np.inf}


@pytest.mark.parametrize(
    ("start", "end", "closed"), [(1, 4.55, set()), (1, 4.8, {0}), (6, 8, set())]
)
def test_a_doorway_is_closed_by_what_reaches_past_its_jamb(start, end, closed):
    assert floor_plans.closed_doorways(PLAN, [np.array([(start, 0.1), (end, 0.1)])]) == closed


@pytest.mark.parametrize(("reach", "is_free"), [(0.3, False), (1.0, True)])
def test_a_surface_across_a_room_stands_free(reach, is_free):
    assert floor_plans.stands_free(PLAN, np.array([(3, 0), (3, reach)])) == is_free
