"""A linear support vector machine by an interior-point method.

A step costs rows × features², and about 20 are needed whatever the data.
"""

import numpy as np

from fsdask.arrays import Floats, Matrix

_MOST_STEPS = 100
_GAP = 1e-11  # between the primal and dual objectives, per unit of cost


def interior_weights(X: Matrix, signs: Floats, cost: Floats) -> Floats:
    """Mehrotra's predictor and corrector, on the dual with its bounds 0 ≤ α ≤ cost.

    X should be centred.
    """
    A = np.column_stack([X, np.ones(len(X))]) * signs[:, np.newaxis]
    penalised = np.append(np.ones(X.shape[1]), 0)  # the last unknown is the intercept
    v = np.zeros(A.shape[1])
    room, price = np.array([cost / 2, cost / 2]), np.ones((2, len(X)))  # at the two bounds
    for _ in range(_MOST_STEPS):
        gap, slack = np.vdot(room, price), A @ v - 1 - price[0] + price[1]
        if gap < _GAP * cost.sum() and np.abs(slack).max() < 1e-8:
            break
        ease, imbalance = 1 / (price / room).sum(axis=0), penalised * v - room[0] @ A
        scaled = A * np.sqrt(ease)[:, np.newaxis]
        system = scaled.T @ scaled + np.diag(penalised + 1e-12)
        aim = -price
        for corrector in (False, True):
            pull = aim[0] - aim[1] - slack
            try:
                dv = np.linalg.solve(system, (ease * pull) @ A - imbalance)
            except np.linalg.LinAlgError:  # this close to the end, rounding swamps the system
                return v[:-1]
            d_room = np.outer([1, -1], ease * (pull - A @ dv))
            d_price = aim - price / room * d_room
            length = 1 / max(1.0, -(d_room / room).min() / 0.995, -(d_price / price).min() / 0.995)
            if not corrector:
                shrink = np.vdot(room + length * d_room, price + length * d_price) / gap
                aim = (shrink**3 * gap / room.size - d_room * d_price) / room - price
        v, room, price = v + length * dv, room + length * d_room, price + length * d_price
    return v[:-1]
