"""Stand-ins for the released weights, written from the published descriptions alone.

They share no code with the networks that they test.
"""

import json
import zlib
from collections import OrderedDict
from unittest.mock import patch

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from support.data import MIRROR, SHARED, demo_frame

CONFORMANCE = SHARED.parent / "reference" / "mirrornet"
CONFORMANCE_IMAGE = np.random.RandomState(0).randint(0, 256, (48, 48, 3)).astype(np.uint8)
CONFORMANCE_IMAGE = CONFORMANCE_IMAGE.repeat(8, axis=0).repeat(8, axis=1)


def conformance_weights():
    statistics, weights = np.load(CONFORMANCE / "running_stats.npz"), OrderedDict()
    for key, shape in json.loads((CONFORMANCE / "keys.json").read_text()).items():
        if "running_" in key:
            values = statistics[key]
        else:
            u = np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, shape)
            offset = 0.5 if key.endswith(".weight") else 0.3
            values = u * np.sqrt(3 / np.prod(shape[1:])) if len(shape) > 1 else offset + 0.1 * u
        weights[key] = torch.from_numpy(values.astype(np.float32))
    return weights


def save_as_in_2019(weights, path):
    """In the legacy format, with storages that say they are on a GPU."""
    with patch("torch.serialization.location_tag", return_value="cuda:0"):
        torch.save(weights, path, _use_new_zipfile_serialization=False)
    path.write_bytes(
        path.read_bytes().replace(b"ctorch\nFloatStorage", b"ctorch.cuda\nFloatStorage", 1)
    )


class Bottleneck(nn.Module):
    def __init__(self, channels, planes, stride, dilation):
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(channels, planes, 1, bias=False), nn.BatchNorm2d(planes)
        self.conv2 = nn.Conv2d(planes, planes, 3, stride, dilation, dilation, bias=False)
        self.bn2 = nn.BatchNorm2d(planes)
        self.conv3, self.bn3 = (
            nn.Conv2d(planes, 4 * planes, 1, bias=False),
            nn.BatchNorm2d(4 * planes),
        )
        nn.init.constant_(self.bn3.weight, 0.3)
        self.downsample = nn.Sequential()
        if channels != 4 * planes:
            self.downsample.append(nn.Conv2d(channels, 4 * planes, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(4 * planes))

    def forward(self, x):
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())).relu()
        return (self.bn3(self.conv3(y)) + self.downsample(x)).relu()


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.ppm = nn.ModuleList(
            nn.Sequential(
                nn.AdaptiveAvgPool2d(bins),
                nn.Conv2d(2048, 512, 1, bias=False),
                nn.BatchNorm2d(512),
                nn.ReLU(),
            )
            for bins in (1, 2, 3, 6)
        )
        self.conv_last = nn.Sequential(
            nn.Conv2d(4096, 512, 3, padding=1, bias=False),
            nn.BatchNorm2d(512),
            nn.ReLU(),
            nn.Dropout2d(0.1),
            nn.Conv2d(512, 46, 1),
        )

    def forward(self, x):
        parts = [x]
        for branch in self.ppm:
            parts.append(functional.interpolate(branch(x), x.shape[2:], mode="bilinear"))
        return self.conv_last(torch.cat(parts, 1))


class AppleStandIn(nn.Module):
    def __init__(self):
        super().__init__()
        parts = OrderedDict()
        for n, (a, b, stride) in enumerate([(3, 64, 2), (64, 64, 1), (64, 128, 1)], start=1):
            parts[f"conv{n}"] = nn.Conv2d(a, b, 3, stride, 1, bias=False)
            parts[f"bn{n}"], parts[f"relu{n}"] = nn.BatchNorm2d(b), nn.ReLU()
        parts["maxpool"], channels = nn.MaxPool2d(3, 2, 1), 128
        layers = [
            (64, 1, [1, 1, 1]),
            (128, 2, [1, 1, 1, 1]),
            (256, 1, [1, 2, 2, 2, 2, 2]),
            (512, 1, [2, 4, 4]),
        ]
        for n, (planes, stride, dilations) in enumerate(layers, start=1):
            parts[f"layer{n}"] = nn.Sequential()
            for position, dilation in enumerate(dilations):
                parts[f"layer{n}"].append(
                    Bottleneck(channels, planes, 1 if position else stride, dilation)
                )
                channels = 4 * planes
        self.encoder, self.decoder = nn.Sequential(parts), Decoder()

    def forward(self, x):
        scores = functional.interpolate(self.decoder(self.encoder(x)), x.shape[2:], mode="bilinear")
        return (scores.argmax(1, keepdim=True),)


def normalised(rgb):
    pixels = torch.tensor(np.array(rgb)).permute(2, 0, 1)[None] / 255
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (pixels - mean) / deviation


@torch.no_grad()
def apple_stand_in():
    """Random weights, with statistics fitted to a picture so that many classes appear."""
    torch.manual_seed(0)
    module, picture = AppleStandIn(), demo_frame(MIRROR).color
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    batch = torch.cat([normalised(picture[::3, ::3]), normalised(picture[::-3, ::-3]) * 0.8])
    features = module.train().encoder(batch)
    module.decoder(features)
    for branch in module.decoder.ppm:
        branch[2].running_var.clamp_(min=0.05)
    module.eval()
    module.decoder.conv_last[4].bias -= module.decoder(features).mean((0, 2, 3))
    return module


def save_torchscript(module, path):
    torch.jit.save(torch.jit.script(module), path)
    return path
