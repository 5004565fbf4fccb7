"""Networks for some of a function's outputs, and the one network for all."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from surro.arrays import Indices
from surro.model.network import Decoder, Network
from surro.training.scaling import Feature, encoder


def combined(networks: Sequence[Network]) -> Network:
    """One network with the outputs of each, in turn. They share the features that they have in common."""
    own = [[Feature(*row) for row in zip(*astuple(network.encoder), strict=True)] for network in networks]
    features = list(dict.fromkeys(feature for each in own for feature in each))
    parts = zip(*(astuple(network.decoder)[:3] for network in networks), strict=True)
    centre, scale, sign = map(np.concatenate, parts)
    decoder = Decoder(centre, scale, sign)
    members, done = [], 0
    for network, used in zip(networks, own, strict=True):
        to_outputs = np.eye(len(decoder.scale))[:, done : done + len(network.decoder.scale)]
        done += len(network.decoder.scale)
        for member in network.members:
            layers = list(member)
            layers[0] = replace(
                layers[0], weight=layers[0].weight @ np.eye(len(features))[[*map(features.index, used)]]
            )
            layers[-1] = replace(layers[-1], weight=to_outputs @ layers[-1].weight, bias=to_outputs @ layers[-1].bias)
            members.append(tuple(layers))
    return Network(encoder(features), tuple(members), decoder)


def part(network: Network, outputs: Indices) -> Network:
    """The members that give these outputs."""
    members = tuple(
        (*hidden, replace(last, weight=last.weight[outputs], bias=last.bias[outputs]))
        for *hidden, last in network.members
        if last.weight[outputs].any()
    )
    return Network(network.encoder, members, Decoder(*(array[outputs] for array in astuple(network.decoder)[:3])))
