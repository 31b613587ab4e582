"""Train spandrel's NAFNet, at a million parameters, through hldata's own trainer and scoring.

python benchmarks/nafnet.py RELEASE RUN MINUTES
"""

import sys
from unittest.mock import MagicMock, patch

from torch import Tensor, nn

import hldata
from hldata_restoration.recipe import Architecture

# spandrel imports torchvision for other networks, and torchvision has no build for the pinned CPU torch.
for name in ("", ".ops", ".models", ".transforms", ".transforms.functional", ".ops.deform_conv", ".models.vgg"):
    sys.modules.setdefault(f"torchvision{name}", MagicMock())
from spandrel.architectures.NAFNet import NAFNet  # noqa: E402


class Peer(nn.Module):
    """Starts as the identity, and gets overviews, as ours do."""

    def __init__(self, overview: int) -> None:
        super().__init__()
        self.overview = overview
        self.network = NAFNet(width=24, middle_blk_num=2, enc_blk_nums=[1, 1, 2], dec_blk_nums=[1, 1, 1])
        for parameter in self.network.ending.parameters():
            nn.init.zeros_(parameter)

    def forward(self, image: Tensor) -> list[Tensor]:
        return [self.network(image)]


if __name__ == "__main__":
    with patch.object(Architecture, "build", lambda recipe: Peer(recipe.overview)):
        metrics = hldata.train_baseline(sys.argv[1], sys.argv[2], preset="quick", minutes=float(sys.argv[3]))
    training = metrics["training"]
    print(f"{training['parameters']} parameters, {training['steps']} steps: {metrics['psnr_gain_db']:+.2f} dB")
