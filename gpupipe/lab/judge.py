"""Runs a file on the trial scenes, and finds what is wrong. `check` runs this as a process."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from gpupipe import stages
from gpupipe.common.arrays import Array
from gpupipe.errors import BackendError, CompileError, Error, KernelFault
from gpupipe.lab.difference import save_difference
from gpupipe.lab.exercises import find_exercise
from gpupipe.lab.exercises.base import Exercise
from gpupipe.lab.job import Job
from gpupipe.lab.pipeline import run_stages
from gpupipe.lab.program import Program, kernel_backend
from gpupipe.lab.trials import trials
from gpupipe.lab.verdict import Verdict


@np.errstate(all="ignore")
def judge(name: str, path: Path, backend: str, seed: int, picture: Path) -> Verdict:
    """Check a file in this process. It stops at the first failure."""
    kind = find_exercise(name)
    verdict = Verdict(name, kind.stage, seed)
    try:
        programs = _programs(path, backend, seed, verdict)
        for program in programs:
            try:
                verdict.backends.append(program.backend)
                for verdict.scene, job in trials(seed):
                    exercise = kind(job, *_inputs(job, kind.stage))
                    if not _passes(exercise, program, verdict, picture):
                        return verdict
            except CompileError as error:  # A GPU has the instructions that simt lacks.
                if program is programs[-1]:
                    raise
                _note_unchecked(verdict, error)
    except CompileError as error:
        verdict.kind, verdict.message, verdict.scene = "compile error", str(error), None
    except Error as error:
        verdict.kind = "no backend" if isinstance(error, BackendError) else "error"
        verdict.message = str(error)
    else:
        verdict.passed, verdict.scene = True, None
    return verdict


def first_trial(name: str) -> Exercise:
    """An exercise on the first scene that it is checked on, which is the same every time."""
    kind, (_, job) = find_exercise(name), next(iter(trials(0)))
    return kind(job, *_inputs(job, kind.stage))


def _programs(path: Path, backend: str, seed: int, verdict: Verdict) -> list[Program]:
    """A GPU can hide a race, and cannot say where one is, so "auto" tries simt before it."""
    programs = [Program(path, kernel_backend(backend), seed)]
    if backend == "auto" and programs[0].backend == "cuda":
        try:
            programs.insert(0, Program(path, "simt", seed))
        except BackendError as error:
            _note_unchecked(verdict, error)
    return programs


def _note_unchecked(verdict: Verdict, error: BackendError) -> None:
    reason = str(error).splitlines()[0]
    verdict.notes.append(f"It was not checked for races, since simt cannot run it: {reason}")


def _inputs(job: Job, stage: str) -> tuple[Any, ...]:
    """What the stages before this one hand to it."""
    if stage == "vertex":
        return (job.positions,)
    clip, sides = stages.vertex(job, job.positions)
    if stage == "raster":
        return clip, sides
    fragments = stages.raster(job, clip, sides)
    return (fragments,) if stage == "fragment" else (fragments, stages.fragment(job, fragments))


def _passes(exercise: Exercise, program: Program, verdict: Verdict, picture: Path) -> bool:
    untouched, expected = exercise.answer.copy(), exercise.expected()
    try:
        answer = exercise.run(program)
    except KernelFault as fault:
        verdict.kind, verdict.message, verdict.line = fault.kind, str(fault), fault.line
        if fault.array == exercise.output and fault.index in range(len(expected)):
            _point_at(exercise, np.array([fault.index]), verdict, picture)
        return False

    wrong = exercise.differs(answer, expected)
    if not wrong.any():
        if waste := exercise.wastes(program):
            verdict.kind, verdict.message = "too slow", waste
        return not waste
    verdict.kind = "wrong answer"
    row = _point_at(exercise, np.flatnonzero(wrong), verdict, picture)
    is_skipped = (answer == untouched).reshape(len(answer), -1).all(axis=1)
    given = "was never written" if is_skipped[row] else f"is {exercise.show(answer[row])}"
    verdict.message = (
        f"{exercise.output}[{row}] {given}, but should be {exercise.show(expected[row])}. "
        f"{wrong.sum():,} of {len(wrong):,} are wrong."
    )
    hints = list(exercise.hints(answer, wrong))
    if is_skipped.all():
        hints = [f"Nothing in `{exercise.output}` changed. Is the TODO done?", *hints[:1]]
    elif is_skipped[wrong].all() and exercise.stage != "raster":
        hints = ["Some elements are never written. Check the index: it needs blockIdx too."]
    verdict.hint = " ".join(hints[: 1 + is_skipped.all()]) or None
    return False


def _point_at(exercise: Exercise, rows: Array, verdict: Verdict, picture: Path) -> int:
    """Name the pixel and triangle of one of these rows, and draw the picture. Gives that row."""
    job, (pixel, triangle) = exercise.job, exercise.places()
    _, theirs = run_stages(job, {exercise.stage: lambda *_: exercise.finish(exercise.answer)})
    _, right = run_stages(job, {})
    # The best example is where the two pictures differ most.
    contrast = abs(theirs.astype(int) - right).sum(axis=2).ravel()[pixel[rows]]
    row = int(rows[np.where((pixel[rows] >= 0) & (triangle[rows] >= 0), contrast, -1).argmax()])
    if pixel[row] >= 0:
        verdict.pixel = int(pixel[row] % job.size[0]), int(pixel[row] // job.size[0])
    if triangle[row] >= 0:
        verdict.triangle = int(triangle[row])
    title = "yours" if verdict.kind == "wrong answer" else "yours, when it was stopped"
    try:
        save_difference(picture, title, theirs, right, pixel[rows][pixel[rows] >= 0], verdict.pixel)
        verdict.picture = str(picture)
    except (OSError, ValueError) as error:
        verdict.notes.append(f"The picture could not be written: {error}")
    return row


def main() -> None:
    """Answer the request that `check` put on the command line."""
    name, path, backend, seed, picture, result = json.loads(sys.argv[1])
    verdict = judge(name, Path(path), backend, seed, Path(picture))
    Path(result).write_text(verdict.to_json(), encoding="utf-8")


if __name__ == "__main__":
    main()
