"""Networks that remove highlights and blur from text images, with their losses and trainer.

Tensors are batch x 3 x height x width, sRGB from 0 to 1.
"""


class RestorationError(Exception):
    """Training or loading can't go on. The message names the cause and the fix."""
