"""The linear experts: oblique boundaries, which bins can only approach in steps."""

from stream_nb.compiling import inlined
from stream_nb.learners.adaptive.kalman import LEAST_CURVATURE, NEGLIGIBLE, narrow, observe, reset
from stream_nb.learners.adaptive.lanes import Singles, filled, load, store, total
from stream_nb.learners.adaptive.tables import LINEAR, LINES, WIDE, Blending

SLOPE_DOUBT = 1.0
"""The variance of a slope before any event."""
DRIFTS = (1e-6, 1e-4, 3e-2)
"""The share of that variance that each line regains at each update."""


@inlined
def score_lines(own: Blending, standard: Singles, classes: int) -> None:
    for label in range(classes):
        for line in range(LINES):
            score = filled(WIDE, 0.0)
            for block in range(0, own.doubts.shape[1], WIDE):
                score += load(WIDE, own.classes[label]["slopes"], line, block) * load(WIDE, standard, block)
            own.class_work[label]["scores"][LINEAR + line] = total(score)


@inlined
def learn_lines(own: Blending, standard: Singles, classes: int, label: int, weight: float) -> None:
    size, direction = 1 + len(own.axes), own.blend_work[0]["direction"]
    for line in range(LINES):
        error, variance = 1.0 - own.class_work[label]["proba"][LINEAR + line], 0.0
        if error < NEGLIGIBLE:
            continue
        for other in range(classes):
            proba = own.class_work[other]["proba"][LINEAR + line]
            variance += proba * (1.0 - proba)
        curvature = weight * max(variance, LEAST_CURVATURE * error)
        reach = observe(own.doubts[line], size, standard, curvature, direction)
        for other in range(classes):
            slopes = own.classes[other]["slopes"]
            step = weight * reach * ((other == label) - own.class_work[other]["proba"][LINEAR + line])
            for block in range(0, size, WIDE):
                store(
                    load(WIDE, slopes, line, block) + load(WIDE, direction, block) * step, slopes, line, block
                )
        narrow(own.doubts[line], size, direction, curvature * reach, SLOPE_DOUBT, DRIFTS[line])


@inlined
def restart_lines(own: Blending) -> None:
    size = 1 + len(own.axes)
    for line in range(LINES):
        reset(own.doubts[line], size, SLOPE_DOUBT)
        for label in range(len(own.classes)):
            for block in range(0, size, WIDE):
                store(filled(WIDE, 0.0), own.classes[label]["slopes"], line, block)
