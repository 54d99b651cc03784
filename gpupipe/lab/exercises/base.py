"""What every exercise has."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from gpupipe.common.arrays import Array
from gpupipe.devices.sources import KERNELS, read
from gpupipe.devices.userfile import Parameter, UserFile
from gpupipe.errors import ArgumentError
from gpupipe.lab.job import Job
from gpupipe.lab.program import Program

_BRANCHES = re.compile(r"#if(n?)def STARTER\n(.*?)(?:#else\n(.*?))?#endif\n", re.DOTALL)


class Exercise(ABC):
    """One kernel's part in one stage of one frame.

    A subclass is made from the job and the stage's inputs, and sets `arguments` for the kernel.
    One of them is `answer`, the array that the kernel fills. `finish` does the rest of the stage.
    """

    name: ClassVar[str]
    stage: ClassVar[str]
    kernel: ClassVar[str]
    summary: ClassVar[str]
    block: ClassVar[tuple[int, ...]] = (256,)
    tolerance: ClassVar[float] = 0  # Absolute.
    relative_tolerance: ClassVar[float] = 0

    job: Job
    threads: tuple[int, ...]  # How many are needed, along each axis of the grid.
    arguments: list[Any]
    answer: Array
    output: str  # The name of the answer's parameter, once it has run.

    @abstractmethod
    def __init__(self, job: Job, *inputs: Any) -> None: ...

    @abstractmethod
    def finish(self, answer: Array) -> Any:
        """The stage's result. A wrong answer gives a wrong result, and never an error."""

    @abstractmethod
    def expected(self) -> Array:
        """The right answer."""

    @abstractmethod
    def places(self) -> tuple[Array, Array]:
        """For each row of the answer, the pixel and the triangle that it concerns, or -1."""

    @abstractmethod
    def hints(self, answer: Array, wrong: Array) -> Iterator[str]:
        """Advice that fits an answer whose rows `wrong` are wrong, the most telling first."""

    def show(self, row: Array) -> str:
        """One row of an answer, for a message."""
        numbers = [f"{value:.5g}" for value in np.ravel(row).tolist()]
        return numbers[0] if len(numbers) == 1 else f"({', '.join(numbers)})"

    def wastes(self, program: Program) -> str | None:
        """For an exercise in tuning: why a right answer was reached in too costly a way."""
        return None

    @property
    def grid(self) -> tuple[int, ...]:
        """Enough blocks for `threads`."""
        return tuple(
            max(1, -(-n // size)) for n, size in zip(self.threads, self.block, strict=True)
        )

    def check_parameters(self, program: Program) -> None:
        """Refuse a kernel whose parameters are not the starter's."""
        parameters = program.file.parameters(self.kernel)
        wanted = UserFile(KERNELS / "lab" / self.file_name()).kernels[self.kernel]
        if list(map(_kind, parameters)) != list(map(_kind, wanted)):
            raise ArgumentError(
                f"{self.kernel} must keep the starter's parameters: "
                + ", ".join(
                    f"{'const ' * p.is_const}{p.type}{'*' * p.is_pointer} {p.name}" for p in wanted
                )
            )

    def run(self, program: Program) -> Array:
        """Launch the kernel. Gives `answer`."""
        self.check_parameters(program)
        pairs = zip(program.file.parameters(self.kernel), self.arguments, strict=True)
        self.output = next(parameter.name for parameter, value in pairs if value is self.answer)
        program.launch(self.kernel, self.grid, self.block, *self.arguments)
        return self.answer

    def differs(self, answer: Array, other: Array) -> Array:
        """Whether each row of two answers differs by more than the tolerance."""
        if self.tolerance:
            same = np.isclose(answer, other, self.relative_tolerance, self.tolerance)
        else:
            same = answer == other
        return np.asarray(~same.all(axis=tuple(range(1, same.ndim))))

    def resembling(self, answer: Array, wrong: Array, mistakes: dict[str, Array]) -> Iterator[str]:
        """The advice for each mistake that would give nearly this very answer."""
        expected = self.expected()
        for advice, mistaken in mistakes.items():
            telling = wrong | self.differs(mistaken, expected)
            if self.differs(answer, mistaken)[telling].mean() < 0.1:
                yield advice

    @classmethod
    def file_name(cls) -> str:
        """The name of its CUDA file."""
        return f"{cls.name.replace('-', '_')}.cu"

    @classmethod
    def source(cls, solution: bool = False) -> str:
        """The starter, or the solution. One file holds both, told apart by `#ifdef STARTER`."""

        def choose(match: re.Match[str]) -> str:
            return match[2] if bool(match[1]) == solution else match[3] or ""

        return _BRANCHES.sub(choose, read(KERNELS / "lab" / cls.file_name()))


def unwritten(shape: tuple[int, ...], dtype: Any) -> Array:
    """An array of rubbish, as fresh GPU memory is, so that what a kernel skips can be told."""
    array = np.empty(shape, dtype)
    array.view(np.uint8).fill(0xA5)
    return array


def _kind(parameter: Parameter) -> str:
    """What a launch depends on. Signedness, names and `const` are the student's to change."""
    if parameter.is_pointer or parameter.dtype is None:
        return "*" if parameter.is_pointer else parameter.type
    return "float" if parameter.dtype.kind == "f" else "integer"
