"""Networks for some of a target's outputs, and the one network for all."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from surro.arrays import Indices
from surro.model.network import Decoder, Member, Network
from surro.training.scaling import Feature, encoder


def combined(networks: Sequence[Network]) -> Network:
    """One network with the outputs of each, in turn. They share the features that they have in common."""
    if len(networks) == 1:
        return networks[0]
    own = [[Feature(*row) for row in zip(*astuple(network.encoder), strict=True)] for network in networks]
    places = {feature: i for i, feature in enumerate(dict.fromkeys(feature for each in own for feature in each))}
    centre, scale, sign = np.hstack([astuple(network.decoder)[:3] for network in networks])
    members, before = [], 0
    for network, used in zip(networks, own, strict=True):
        after = len(scale) - before - len(network.decoder.scale)
        columns = [places[feature] for feature in used]
        members += [_padded(member, columns, len(places), (before, after)) for member in network.members]
        before += len(network.decoder.scale)
    return Network(encoder(places), tuple(members), Decoder(centre, scale, sign))


def _padded(member: Member, columns: list[int], features: int, margins: tuple[int, int]) -> Member:
    """It reads these columns of so many features, and gives 0 for the outputs before and after its own."""
    first, *others = member
    weight = np.zeros((len(first.bias), features))
    weight[:, columns] = first.weight
    *hidden, last = replace(first, weight=weight), *others
    return (*hidden, replace(last, weight=np.pad(last.weight, [margins, (0, 0)]), bias=np.pad(last.bias, margins)))


def part(network: Network, outputs: Indices) -> Network:
    """The members that give these outputs."""
    members = tuple(
        (*hidden, replace(last, weight=last.weight[outputs], bias=last.bias[outputs]))
        for *hidden, last in network.members
        if last.weight[outputs].any() or last.bias[outputs].any()
    )
    return Network(network.encoder, members, Decoder(*(array[outputs] for array in astuple(network.decoder)[:3])))
