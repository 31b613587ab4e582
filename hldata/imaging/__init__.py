"""Pure array functions, and the one image reader.

Images are height x width x 3, RGB. `Pixels` are 8-bit sRGB; `Light` is float32 linear light, where 1 is white.
Sizes are (width, height). A warp is a 3x3 matrix that takes a pixel centre of the output to one of the source.
"""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Pixels: TypeAlias = Array
Light: TypeAlias = Array
Warp: TypeAlias = Array
Size: TypeAlias = tuple[int, int]


def size_of(image: Array) -> Size:
    return image.shape[1], image.shape[0]
