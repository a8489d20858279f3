"""Products of the two rows that each edge joins."""

from functools import partial

import numpy as np

from mirzoo.compiling import compiled


@partial(compiled, fastmath={"reassoc", "contract"})
def products(first_edge: np.ndarray, mirna: np.ndarray, by_mirna: np.ndarray, by_gene: np.ndarray) -> np.ndarray:
    """For each edge, its miRNA's row times its gene's row."""
    result = np.zeros(len(mirna))
    for gene in range(len(by_gene)):
        for edge in range(first_edge[gene], first_edge[gene + 1]):
            total, row = 0.0, by_mirna[mirna[edge]]
            for column in range(by_gene.shape[1]):
                total += row[column] * by_gene[gene, column]
            result[edge] = total
    return result
