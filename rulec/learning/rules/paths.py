"""The paths of a tree, as rules."""

from collections.abc import Iterator, Sequence

from rulec.ir.trees import LEAF
from rulec.learning.binning import Feature
from rulec.learning.rules.bin_tests import BinTest, all_bits, value_bits
from rulec.learning.trees.binned_tree import BY_CATEGORY, BinnedTree

Path = tuple[BinTest, ...]


def paths_of(tree: BinnedTree, features: Sequence[Feature], *, inner: bool) -> Iterator[tuple[Path, int]]:
    """The preconditions and label of each leaf and, on request, of each inner node below the root."""
    tested, labels = tree.nodes["feature"].tolist(), tree.nodes["label"].tolist()
    return (
        (path, labels[node]) for node, path in node_paths(tree, features) if path and (inner or tested[node] == LEAF)
    )


def node_paths(tree: BinnedTree, features: Sequence[Feature]) -> Iterator[tuple[int, Path]]:
    """Every node with its preconditions.

    A tighter bound replaces the one that it repeats. The two ends of a range stay apart, so either can be pruned.
    """
    nodes = tree.nodes
    fields = [nodes[name].tolist() for name in ("feature", "cut", "missing_left", "left", "right")]
    bounds_at: dict[int, dict[tuple[int, bool], BinTest]] = {0: {}}
    for node, (feature, cut, missing_left, left, right) in enumerate(zip(*fields, strict=True)):
        bounds = bounds_at.pop(node)
        yield node, tuple(bounds.values())
        if feature == LEAF:
            continue
        members = int.from_bytes(nodes["members"][node].tobytes(), "little") if cut == BY_CATEGORY else (2 << cut) - 1
        everything = all_bits(features[feature])
        left_bits = (members & value_bits(features[feature]) | missing_left) & everything
        for child, passing in ((left, left_bits), (right, everything & ~left_bits)):
            side = feature, features[feature].is_ordered and child == left
            earlier = bounds[side].passing if side in bounds else everything
            bounds_at[child] = bounds | {side: BinTest(feature, passing & earlier)}
