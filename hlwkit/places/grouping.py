"""Places: Infomap's modules in the network of stays that lie near each other."""

import numpy as np
from scipy.spatial import KDTree

from hlwkit.formats.detections import Account, Integers
from hlwkit.places.extras import require
from hlwkit.places.sphere import RADIUS, Floats, by_first_appearance, to_vectors

_FEW_LINKS, _LINKS_PER_STAY = 200_000, 20


def group_stays(lat: Floats, lon: Floats, radius: float, seed: int, account: Account) -> Integers:
    """Each stay's place, numbered by first appearance."""
    points = RADIUS * to_vectors(lat, lon)
    # Years of stays at one home would all link to each other, so crowded stays are merged on a grid first.
    for grid in (0, radius / 16, radius / 8, radius / 4):
        snapped = np.round(points / grid) * grid if grid else points
        nodes, node_of, counts = np.unique(snapped, axis=0, return_inverse=True, return_counts=True)
        tree = KDTree(nodes)
        if (tree.count_neighbors(tree, radius) - len(nodes)) / 2 <= _FEW_LINKS + _LINKS_PER_STAY * len(
            points
        ):
            break
    if grid:
        account.note(
            f"Stays are crowded, so they were rounded to {grid:.2g} m before being grouped into places."
        )
    links = tree.query_pairs(radius, output_type="ndarray")
    module = np.arange(len(nodes))
    for node, number in _modules(links, counts[links].max(axis=1), seed).items():
        module[node] = len(nodes) + number
    return by_first_appearance(module[node_of.ravel()])[0]


def _modules(links: Integers, weights: Integers, seed: int) -> dict[int, int]:
    if not len(links):
        return {}
    require("infomap", "grouping stays into places")
    import infomap

    network = infomap.Network()
    network.add_links(np.column_stack([links, weights]).astype(float))
    return dict(infomap.run(network, two_level=True, seed=seed % 2**30 + 1).modules())
