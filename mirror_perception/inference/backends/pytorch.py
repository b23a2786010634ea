"""PyTorch: on CUDA with CUDA graphs where there is a GPU, and otherwise on the CPU."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import onnx
import torch

from mirror_perception.core.arrays import Array
from mirror_perception.inference.backends.errors import as_model_error
from mirror_perception.inference.backends.torch_graph import Tensors, TorchGraph
from mirror_perception.inference.models.graphs import load_graph
from mirror_perception.inference.models.inputs import IMAGENET_DEVIATION, IMAGENET_MEAN

_WARM_UP_RUNS = 3


def _device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


class TorchRunner:
    def __init__(self, graph: Path | onnx.ModelProto, device: torch.device | None = None) -> None:
        self._device = device or _device()
        self.on_gpu = self._device.type == "cuda"
        with as_model_error("torch cannot load the graph"):
            model = load_graph(graph) if isinstance(graph, Path) else graph
            self._graph = TorchGraph(model, self._device)
        self._programs: dict[tuple[tuple[int, ...], ...], Callable[[Tensors], Tensors]] = {}

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> dict[str, Array]:
        sizes = tuple(array.shape for array in inputs.values())
        # TF32 would make an fp32 graph less exact than its check allows.
        kernels = torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False)
        with as_model_error("torch failed"), torch.no_grad(), kernels:
            tensors = {name: torch.tensor(a, device=self._device) for name, a in inputs.items()}
            if sizes not in self._programs:
                # A camera has one size, and each captured size holds device memory.
                self._programs.clear()
                program = self._graph.specialise(tensors)
                self._programs[sizes] = _CudaGraph(program, tensors) if self.on_gpu else program
            results = self._programs[sizes](tensors)
            return {name: results[name].cpu().numpy() for name in outputs}


class _CudaGraph:
    """Replays a program's kernels without Python. Results last until the next call."""

    def __init__(self, program: Callable[[Tensors], Tensors], example: Tensors) -> None:
        # The recording holds addresses, so the program's constants must outlive it.
        self._program = program
        self._inputs = {name: tensor.clone() for name, tensor in example.items()}
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(_WARM_UP_RUNS):
                program(self._inputs)
        torch.cuda.current_stream().wait_stream(side)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self._outputs = program(self._inputs)

    def __call__(self, inputs: Tensors) -> Tensors:
        for name, tensor in inputs.items():
            self._inputs[name].copy_(tensor)
        self._graph.replay()
        return self._outputs


class TorchScriptRunner:
    """A module with the interface of Apple's DMS-46 release, which gives labels alone."""

    def __init__(self, path: Path, device: torch.device | None = None) -> None:
        self._device = device or _device()
        self.on_gpu = self._device.type == "cuda"
        with (
            as_model_error(f"{path.name} cannot be loaded as TorchScript"),
            path.open("rb") as file,
        ):
            self.module = torch.jit.load(file, map_location=self._device).eval()

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> dict[str, Array]:
        pixels = ((inputs["image"] - IMAGENET_MEAN) / IMAGENET_DEVIATION).transpose(0, 3, 1, 2)
        with as_model_error("the TorchScript module failed"), torch.no_grad():
            labels = self.module(torch.tensor(pixels, device=self._device).contiguous())[0]
            return {"materials": labels[:, 0].cpu().numpy()}
