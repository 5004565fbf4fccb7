"""Which outputs share a network, and how several networks become one."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from surro.arrays import Indices
from surro.model.network import Decoder, Encoder, Member, Network
from surro.training.coding.scalings import Feature, among_outputs, encoder, scaled

MAX_NETWORKS = 8


def output_groups(outputs: int, few_rows: bool) -> list[Indices]:
    """Each output has its own network. Past the limit they share: with few rows, all share what those can tell."""
    count = outputs if outputs <= MAX_NETWORKS else 1 if few_rows else MAX_NETWORKS
    return np.array_split(np.arange(outputs), count)


def combined(networks: Sequence[Network]) -> Network:
    """One network with the outputs of each, in turn."""
    if len(networks) == 1:
        return networks[0]
    features, parts = _on_common_features(networks)
    centre, scale, sign = np.hstack([astuple(network.decoder)[:3] for network in networks])
    ends = np.cumsum([0, *(len(network.decoder.scale) for network in networks)]).tolist()
    members = [
        among_outputs(member, (start, ends[-1] - stop))
        for own, start, stop in zip(parts, ends, ends[1:], strict=False)
        for member in own
    ]
    return Network(features, tuple(members), Decoder(centre, scale, sign))


def averaged(networks: Sequence[Network], shares: Sequence[float]) -> Network:
    """The weighted mean, before any exponential or softmax; the networks must agree on those."""
    if len(networks) == 1:
        return networks[0]
    features, parts = _on_common_features(networks)
    centres, scales = (np.array([getattr(n.decoder, name) for n in networks]) for name in ("centre", "scale"))
    scale = scales.max(axis=0)
    factors = np.array(shares)[:, None] * scales / np.where(scale > 0, scale, 1)
    members = [scaled(member, factor) for own, factor in zip(parts, factors, strict=True) for member in own]
    centre = centres[0] + np.array(shares) @ (centres - centres[0])
    return Network(features, tuple(members), replace(networks[0].decoder, centre=centre, scale=scale))


def part(network: Network, outputs: Indices) -> Network:
    """The members that give these outputs."""
    if network.decoder.softmax or len(outputs) == len(network.decoder.scale):
        return network
    members = tuple(
        (*hidden, replace(last, weight=last.weight[outputs], bias=last.bias[outputs]))
        for *hidden, last in network.members
        if last.weight[outputs].any() or last.bias[outputs].any()
    )
    return Network(network.encoder, members, Decoder(*(array[outputs] for array in astuple(network.decoder)[:3])))


def _on_common_features(networks: Sequence[Network]) -> tuple[Encoder, list[list[Member]]]:
    own = [[Feature(*row) for row in zip(*astuple(network.encoder), strict=True)] for network in networks]
    places = {feature: i for i, feature in enumerate(dict.fromkeys(feature for each in own for feature in each))}

    def widened(member: Member, used: list[Feature]) -> Member:
        weight = np.zeros((len(member[0].bias), len(places)))
        weight[:, [places[feature] for feature in used]] = member[0].weight
        return (replace(member[0], weight=weight), *member[1:])

    return encoder(places), [[widened(m, used) for m in n.members] for n, used in zip(networks, own, strict=True)]
