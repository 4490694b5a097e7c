"""How a model's vectors are compared."""

import numpy as np

from lc_integrations.documents import Vectors

DISTANCES = {"euclidean": 2, "manhattan": 1}
"""The similarities that are a negated distance, each with the order of its norm."""
SIMILARITIES = ("cosine", "dot", *DISTANCES)


def similarities(similarity: str, queries: Vectors, vectors: Vectors) -> Vectors:
    """A row for each query, in which higher is closer. For the cosine, all must have unit length."""
    if order := DISTANCES.get(similarity):
        return np.stack([-np.linalg.norm(vectors - query, order, axis=1) for query in queries])
    return queries @ vectors.T
