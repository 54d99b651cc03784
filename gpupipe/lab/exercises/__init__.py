"""The exercises, in the order of the course. Their CUDA files are in kernels/lab/."""

from gpupipe.common.arrays import choice
from gpupipe.lab.exercises.base import Exercise
from gpupipe.lab.exercises.blend import FirstKernel, OrderedBlending, PrefixSum
from gpupipe.lab.exercises.fragment import BlinnPhongShading, Interpolation
from gpupipe.lab.exercises.raster import DepthRace, EdgeFunctions, Rasterize, TileBinning
from gpupipe.lab.exercises.vertex import VertexTransform

EXERCISES: dict[str, type[Exercise]] = {
    exercise.name: exercise
    for exercise in (
        *(FirstKernel, VertexTransform, EdgeFunctions, DepthRace, Rasterize),
        *(Interpolation, BlinnPhongShading, PrefixSum, OrderedBlending, TileBinning),
    )
}


def find_exercise(name: str) -> type[Exercise]:
    """The exercise of this name, or an error that lists them all."""
    return EXERCISES[choice(name, "exercise", EXERCISES)]
