"""The adaptive learner's kernel, in two halves.

The counting half places each event, runs the experts that count, and notes the results on a page. The
blending half reads the page, runs the other experts and answers. Nothing flows back, so it may lag behind.
"""

from stream_nb.compiling import inlined, kernel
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
from stream_nb.learners.adaptive.counts import find_proba, learn_counts, locate_pairs, score_counts
from stream_nb.learners.adaptive.lines import learn_lines, restart_lines, score_lines
from stream_nb.learners.adaptive.naive import learn_naive, score_naive
from stream_nb.learners.adaptive.notes import is_page_full, note_opinions, note_place
from stream_nb.learners.adaptive.placing import learn_places, move_prototypes, place_event
from stream_nb.learners.adaptive.prototypes import learn_prototypes, score_prototypes
from stream_nb.learners.adaptive.skew import unskew_event
from stream_nb.learners.adaptive.tables import (
    BLENDING,
    CELLS,
    COUNTING,
    LEARNED,
    PLACE,
    SCORED,
    SPEEDS,
    STANDARD,
    STRIPS,
    Blending,
    Counting,
    Own,
    Page,
)
from stream_nb.learners.batch import Cells, Event, Job
from stream_nb.learners.counting import Tables, count_event, lacks_room, read_event
from stream_nb.learners.likelihood import weigh_numbers
from stream_nb.learners.prefetching import prefetch
from stream_nb.lowering import ShortLoops

_LIGHTEST, _HEAVIEST = 1e-6, 1e4  # The sample weights that float32 tables can take.


@inlined
def _weight(job: Job, step: int) -> float:
    return float(min(max(job.weight[step], _LIGHTEST), _HEAVIEST))


@inlined
def _fetch_ahead(job: Job, page: Page, step: int, note: int) -> None:
    """The processor loses sight of these slow streams among the reads of the tables."""
    prefetch(job.row, step + 16)
    prefetch(job.weight, step + 16)
    prefetch(job.label, step + 32)
    prefetch(page.places, note + 2, SCORED)
    prefetch(page.places, note + 2, LEARNED)
    prefetch(page.opinions, note + 4)


@inlined
def _count(
    tables: Tables, owned: Own, cells: Cells, job: Job, event: Event, classes: int, start: int, resumed: bool
) -> int:
    own, page, marks = owned.counting, owned.page, owned.page.marks[0]
    for step in range(start, len(job.row)):
        if is_page_full(own, page):
            return step
        marks["steps"] += 1
        _fetch_ahead(job, page, step, step - start)
        extent = read_event(tables, cells, job.row[step], event)
        unskew_event(own, event, extent)
        weigh_numbers(tables, event, extent)
        place_event(tables, own, event, extent)
        locate_pairs(own)
        score_naive(tables, own, event, extent, classes)
        score_counts(tables, own, event, extent, classes)
        note_place(own, page, step - start, SCORED)
        note_opinions(own, page, step - start, event, classes)
        if job.label[step] < 0:
            continue
        label, weight = job.classes[job.label[step]], _weight(job, step)
        if (step > start or not resumed) and lacks_room(tables, extent, label):
            return step
        find_proba(own, classes)  # Ahead of its use, so that other work hides its delay.
        learn_naive(tables, own, event, extent, label, weight)
        count_event(tables, event, extent, label, job.weight[step])
        learn_places(tables, own, page, event, extent)
        learn_counts(own, event, extent, classes, label, weight)
        note_place(own, page, step - start, LEARNED)
    return len(job.row)


@inlined
def _blend(own: Blending, page: Page, job: Job, classes: int, start: int, resumed: bool) -> None:
    marks, moved = page.marks[0], 0
    for note in range(marks["steps"]):
        step, fresh, places = start + note, note > 0 or not resumed, page.places[note]
        _fetch_ahead(job, page, step, note)
        score_lines(own, places[SCORED, STANDARD], classes)
        score_prototypes(own, places[SCORED, PLACE], classes)
        leaf = score_boxes(own, places[SCORED, PLACE], classes)
        blend_scores(own, page.opinions[note], classes)
        if fresh and job.predict[step]:
            write_answer(own, classes, job, job.row[step])
        if job.label[step] < 0 or step == marks["reached"]:
            continue
        while moved < marks["moves"] and page.moves[moved]["note"] == note:
            move_prototypes(own, page.moves[moved])
            moved += 1
        label, weight = job.classes[job.label[step]], _weight(job, step)
        learn_lines(own, places[LEARNED, STANDARD], classes, label, weight)
        learn_prototypes(own, places[LEARNED, PLACE], classes, label, weight)
        if learn_boxes(own, places[LEARNED, PLACE], leaf, classes, label, weight):
            restart_lines(own)  # What a long calm made certain would be slow to unlearn.
            doubt_blends(own)
        learn_recent(own, classes, label)
        if fresh:  # After room was made, the scores are no longer those that a prediction saw.
            learn_lead(own, label, weight)
            learn_blends(own, classes, job, job.row[step], label, weight)


@inlined
def fits_two_classes(tables: Tables, own: Counting, event: Event) -> bool:
    """Whether the tables have room for just two classes. Each size named here is then a constant."""
    return (
        tables.moments.shape[1:] == (2, 3)
        and tables.counts.shape[1:] == (2,)
        and event.gaussians.shape[2:] == event.peaks.shape[1:] == (2,)
        and own.priors.shape == own.values.shape[1:] == own.pairs.shape[1:] == (2, SPEEDS)
        and own.singles.shape[1:] == (CELLS + 1, 2, SPEEDS)
        and own.weights.shape[2:] == own.terms.shape[2:] == (SPEEDS,)
        and own.surpluses.shape[1:] == (2, 2)
        and own.strips.shape[1:] == own.lifts.shape[1:] == (2, STRIPS)
    )


@kernel(allocates=False, pipeline_class=ShortLoops)
def run(tables: Tables, own: Own, cells: Cells, job: Job, event: Event, start: int, resumed: bool) -> int:
    """Do one page of steps. The halves share a kernel so that an event alone costs one call."""
    marks, classes = own.page.marks[0], tables.head[0]["classes"]
    if marks["half"] != BLENDING:
        marks["steps"] = marks["moves"] = 0
        # A copy of this half that is compiled for two classes takes a twentieth less time.
        if classes == 2 and fits_two_classes(tables, own.counting, event):
            marks["reached"] = _count(tables, own, cells, job, event, 2, start, resumed)
        else:
            marks["reached"] = _count(tables, own, cells, job, event, classes, start, resumed)
    if marks["half"] != COUNTING and classes:
        _blend(own.blending, own.page, job, classes, start, resumed)
    return int(marks["reached"])
