"""The dark-channel network: an encoder-decoder of ConvMix and CBAMamba blocks, guided by the dark channel."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hldata_restoration.contrast import relative_detail
from hldata_restoration.networks.blocks import (
    HEAD_SCALE,
    HWD,
    ConvMix,
    Residual,
    dark_channel,
    pad_to_multiple,
    pointwise,
    zero_conv,
)
from hldata_restoration.networks.mamba import cbamamba

DARK_PATCHES = (15, 7, 3, 3)
"""The dark channel's patch at full, half, quarter and eighth size."""


class DarkChannelNetwork(nn.Module):
    """Starts as the identity. `depth` counts the blocks at half size, on each side; `scales` the outputs.

    With `detail_input`, it also sees detail divided by its contrast, and can correct in units of that contrast.
    """

    def __init__(
        self,
        width: int = 16,
        *,
        depth: int = 2,
        expansion: int = 1,
        state: int = 1,
        scales: int = 3,
        cbam: bool = True,
        dark_input: bool = True,
        detail_input: bool = False,
    ) -> None:
        super().__init__()
        widths = [width << level for level in range(4)]

        def block(level: int) -> nn.Module:
            channels = widths[level]
            if level == 0:
                return Residual(ConvMix(channels, channels), nn.GELU(), zero_conv(channels, channels, 1))
            if level == 1:
                inner = expansion * channels
                return nn.Sequential(
                    *(Residual(ConvMix(channels, inner), nn.GELU(), zero_conv(inner, channels)) for _ in range(depth))
                )
            return cbamamba(channels, 7 if level == 2 else 5, state=state, cbam=cbam)

        self.dark_input, self.detail_input = dark_input, detail_input
        extras = [3 * detail_input, 0, 0, 0]  # By level, the channels of relative detail that go in and come out.
        stems = [ConvMix(3 + dark_input + extras[level], widths[level]) for level in range(4)]
        for stem in stems[:2]:
            stem.start_with_edges()
        self.stems = nn.ModuleList(stems)
        self.downs = nn.ModuleList(HWD(channels, 2 * channels) for channels in widths[:-1])
        self.encoders = nn.ModuleList(block(level) for level in range(4))
        self.ups = nn.ModuleList(
            nn.Sequential(pointwise(2 * channels, 4 * channels), nn.PixelShuffle(2)) for channels in widths[:-1]
        )
        self.decoders = nn.ModuleList(block(level) for level in range(3))
        self.heads = nn.ModuleList(zero_conv(widths[level], 3 + extras[level]) for level in range(scales))

    def forward(self, image: Tensor) -> list[Tensor]:
        pyramid = [pad_to_multiple(image, 8)]
        for _ in range(3):
            pyramid.append(F.avg_pool2d(pyramid[-1], 2))
        skips: list[Tensor] = []
        for level, shrunk in enumerate(pyramid):
            guide = torch.cat([shrunk, dark_channel(shrunk, DARK_PATCHES[level])], 1) if self.dark_input else shrunk
            guide = 2 * guide - 1
            if self.detail_input and level == 0:
                detail, contrast = relative_detail(shrunk)
                guide = torch.cat([guide, detail], 1)
            x = self.stems[level](guide.contiguous(memory_format=torch.channels_last))
            skips.append(self.encoders[level](x + self.downs[level - 1](skips[-1]) if level else x))
        x, outputs = skips.pop(), []
        for level in (2, 1, 0):
            x = self.decoders[level](skips.pop() + self.ups[level](x))
            if level < len(self.heads):
                change, *relative = self.heads[level](x).split(3, 1)
                restored = torch.add(pyramid[level], change, alpha=HEAD_SCALE)
                if relative:
                    restored = torch.addcmul(restored, contrast, relative[0])
                outputs.append(restored[..., : image.shape[2] >> level, : image.shape[3] >> level])
        return outputs[::-1]
