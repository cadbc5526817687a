"""A runtime whose link is the integer network, with no RTL."""

from hwflow_board.features import FeatureEncoder
from hwflow_board.manifest import Manifest
from hwflow_board.packing import StreamFormat


def manifest_of(network, **described):
    first, last = network.shape.layers[0], network.shape.layers[-1]
    return Manifest(
        **{
            "board": "Pynq-Z2",
            "clock_mhz": 100,
            "encoder": FeatureEncoder(first.inputs, peak=255),
            "quantiser": network.quantiser,
            "input_stream": StreamFormat(
                first.inputs, first.inputs + 4, first.input_bits, 5, False
            ),
            "output_stream": StreamFormat(last.outputs, last.outputs, 13, 1, True),
            "decoder": network.decoder,
            **described,
        }
    )


class SoftwareLink:
    def __init__(self, network, manifest):
        self.network, self.manifest, self.batches = network, manifest, []

    def exchange(self, batches):
        for packed in batches:
            self.batches.append(len(packed))
            codes = self.manifest.input_stream.unpack(packed)
            yield self.manifest.output_stream.pack(self.network.outputs(codes))
