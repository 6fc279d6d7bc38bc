"""Find rewordings of one text, as data augmentation makes them, so that they are held out together.

Texts that people wrote apart are often alike too, and new ones will be as well. So near duplicates
count as rewordings only if most texts have one.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack
from scipy.sparse.csgraph import connected_components

from suresvm.input_checks.fingerprints import hashes_of
from suresvm.runtime.arrays import Integers, Matrix, blocks

# Of CLINC150's queries, a sixth have one that is so alike; with a word added or dropped, over 80%.
_LEAST_COSINE, _MOST_TEXTS = 0.9, 0.5
_MOST_VERSIONS = 20  # more follow a template, as new texts will
_PROBES, _PAIRS_A_BLOCK = 200, 2**22


def groups_of_rewordings(words: Matrix, others: Matrix, labels: Integers) -> Integers | None:
    """A number that rows share if they differ only a little in their `words`, which are TF-IDF."""
    keys = np.column_stack([hashes_of(words), labels])
    if others.shape[1]:
        keys = np.column_stack([keys, hashes_of(others)])
    keys, firsts, record = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    kinds = np.unique(keys[:, 1:], axis=0, return_inverse=True)[1].ravel()
    points = csr_array(words[firsts])
    points = diags_array(1 / np.sqrt(points.multiply(points).sum(axis=1)).clip(min=1e-12)) @ points

    def links(rows: Integers) -> Matrix:
        parts = []
        for part in blocks(len(rows), _PAIRS_A_BLOCK // len(kinds) + 1):
            pairs = (points[rows[part]] @ points.T).tocoo()
            is_alike = kinds[rows[part]][pairs.row] == kinds[pairs.col]
            pairs.data = (is_alike & (pairs.data >= _LEAST_COSINE)).astype(np.int8)
            pairs.eliminate_zeros()
            parts.append(pairs)
        return vstack(parts, format="csr")

    everything = np.arange(len(kinds))
    n_versions = np.diff(links(everything[:: len(kinds) // _PROBES + 1]).indptr)
    if np.mean((n_versions > 1) & (n_versions <= _MOST_VERSIONS)) <= _MOST_TEXTS:
        return None
    sets = connected_components(links(everything), directed=False)[1]
    is_template = np.bincount(sets)[sets] > _MOST_VERSIONS
    return np.where(is_template, len(sets) + everything, sets)[record.ravel()]
