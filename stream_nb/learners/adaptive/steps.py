"""The adaptive learner's kernel."""

from stream_nb.compiling import kernel
from stream_nb.learners.adaptive import simd  # noqa: F401
from stream_nb.learners.adaptive.blend import (
    blend_scores,
    doubt_blends,
    learn_blends,
    learn_lead,
    learn_recent,
    write_answer,
)
from stream_nb.learners.adaptive.boxes import learn_boxes, score_boxes
from stream_nb.learners.adaptive.counts import learn_counts, score_counts
from stream_nb.learners.adaptive.lines import learn_lines, restart_lines, score_lines
from stream_nb.learners.adaptive.naive import learn_naive, score_naive
from stream_nb.learners.adaptive.placing import learn_places, place_event
from stream_nb.learners.adaptive.prototypes import learn_prototypes, score_prototypes
from stream_nb.learners.adaptive.skew import unskew_event
from stream_nb.learners.adaptive.tables import Own
from stream_nb.learners.batch import Cells, Event, Job
from stream_nb.learners.counting import Tables, count_event, lacks_room, read_event
from stream_nb.learners.likelihood import weigh_numbers
from stream_nb.lowering import ShortLoops

_LIGHTEST, _HEAVIEST = 1e-6, 1e4  # The sample weights that float32 tables can take.


@kernel(allocates=False, pipeline_class=ShortLoops)
def run(tables: Tables, own: Own, cells: Cells, job: Job, event: Event, start: int, resumed: bool) -> int:
    classes = tables.head[0]["classes"]
    for step in range(start, len(job.row)):
        row, fresh = job.row[step], step > start or not resumed
        extent = read_event(tables, cells, row, event)
        unskew_event(own, event, extent)
        if classes:
            weigh_numbers(tables, event, extent)
            place_event(tables, own, event, extent)
            score_naive(tables, own, event, extent)
            score_counts(tables, own, event, extent)
            score_lines(own, classes)
            score_prototypes(tables, own)
            score_boxes(tables, own)
            blend_scores(own, event, classes)
            if fresh and job.predict[step]:
                write_answer(own, classes, job, row)
        if job.label[step] < 0:
            continue
        label = job.classes[job.label[step]]
        if fresh and lacks_room(tables, extent, label):
            return step
        weight = min(max(job.weight[step], _LIGHTEST), _HEAVIEST)
        learn_naive(tables, own, event, extent, label, weight)
        count_event(tables, event, extent, label, job.weight[step])
        learn_places(tables, own, event, extent)
        learn_counts(tables, own, event, extent, label, weight)
        learn_lines(own, classes, label, weight)
        learn_prototypes(tables, own, label, weight)
        if learn_boxes(tables, own, label, weight):  # What a long calm made certain would be slow to unlearn.
            restart_lines(own)
            doubt_blends(own)
        learn_recent(own, classes, label)
        if fresh:  # After room was made, the scores are no longer those that a prediction saw.
            learn_lead(own, label, weight)
            learn_blends(own, classes, job, row, label, weight)
    return len(job.row)
