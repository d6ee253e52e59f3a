"""A trained network to the files that a server reads, and back."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from ml.presence.context import AHEAD_S, PAST_S, SLOTS
from ml.presence.model import CHECKPOINT, GRAPH
from ml.presence.network import BANDS, PresenceNetwork
from ml.sources import MAIN_SOURCES, SOURCES

# A rare source is reported only on strong evidence, since a small rate of false alarms would outnumber it.
RARE_LOGIT = 1.4
RARE_FLOOR = 0.3
# The network is never quite sure. Averaged over time, that doubt would read as birds in every silence.
DOUBT = 0.1


class Served(nn.Module):
    """Probabilities and shares, in place of logits."""

    rare: Tensor

    def __init__(self, network: PresenceNetwork) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("rare", torch.tensor([float(source not in MAIN_SOURCES) for source in SOURCES]))
        self.eval()

    def forward(self, levels_db: Tensor) -> tuple[Tensor, Tensor]:
        presence_logits, share_logits = self.network(levels_db)
        presence = torch.sigmoid(presence_logits - RARE_LOGIT * self.rare)
        presence = presence * (presence >= RARE_FLOOR * self.rare)
        return ((presence - DOUBT) / (1 - 2 * DOUBT)).clamp(0, 1), torch.softmax(share_logits, 2)


def save_network(network: PresenceNetwork, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    state = {name: value.half() if value.dim() > 1 else value for name, value in network.state_dict().items()}
    torch.save({name: value.contiguous() for name, value in state.items()}, folder / CHECKPOINT)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            Served(load_network(folder)),
            (torch.zeros(2, PAST_S + 10 + AHEAD_S, SLOTS, BANDS),),
            input_names=["levels_db"],
            output_names=["presence", "shares"],
            dynamic_shapes=({0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC},),
            verbose=False,
        )
    assert program is not None
    exported = program.model_proto
    graph = exported.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with the paths of the machine that trained it
    _halve(graph)
    onnx.save(exported, folder / GRAPH)


def _halve(graph: onnx.GraphProto) -> None:
    """Store the convolutions' weights in half precision. The runtime widens them once, as it loads."""
    for tensor in graph.initializer:
        if len(tensor.dims) > 2 and tensor.data_type == onnx.TensorProto.FLOAT:
            name = tensor.name
            tensor.CopyFrom(
                onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor).astype("f2"), f"{name}.half")
            )
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def load_network(folder: Path) -> PresenceNetwork:
    network = PresenceNetwork()
    network.load_state_dict(torch.load(folder / CHECKPOINT, weights_only=True))
    return network.eval()
