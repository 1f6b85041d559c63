"""Three ways to the same step, (J'J + mu I)^-1 J'e. Each takes and returns one row per network."""

import numpy as np

from genejury.data.arrays import Floats
from genejury.methods.levenberg_marquardt.jacobian import Jacobian


def weight_space_step(jacobian: Jacobian, gradient: Floats, mu: Floats) -> Floats:
    """The textbook form, for networks with fewer weights than residuals."""
    transposed = jacobian.transposed()
    return _solve_damped(transposed @ transposed.mT, gradient, mu)


def residual_space_step(jacobian: Jacobian, residuals: Floats, mu: Floats) -> Floats:
    """J'(JJ' + mu I)^-1 e, for networks with fewer residuals than weights."""
    return jacobian.transposed_times(_solve_damped(jacobian.gram(), residuals, mu))


def matrix_free_step(jacobian: Jacobian, gradient: Floats, mu: Floats, iterations: int) -> Floats:
    """Conjugate gradients, in time linear in the samples. Stopping early damps the step further."""
    tiny = np.finfo(gradient.dtype).tiny
    step = np.zeros_like(gradient)
    direction = remainder = gradient
    size = np.vecdot(remainder, remainder)
    for _ in range(iterations):
        bent = jacobian.transposed_times(jacobian.times(direction)) + mu[:, None] * direction
        length = (size / (np.vecdot(direction, bent) + tiny))[:, None]
        step += length * direction
        remainder = remainder - length * bent
        size, previous = np.vecdot(remainder, remainder), size
        direction = remainder + (size / (previous + tiny))[:, None] * direction
    return step


def _solve_damped(matrices: Floats, sides: Floats, mu: Floats) -> Floats:
    """Solve each (matrix + mu I) x = side by Cholesky, overwriting the matrices.

    Where rounding has left a matrix indefinite, x is zero: the step fails, and so the damping rises.
    """
    from scipy.linalg import lapack  # numpy has no Cholesky solver, and would widen float32

    solve = lapack.sposv if matrices.dtype == np.float32 else lapack.dposv
    np.einsum("nii->ni", matrices)[...] += mu[:, None]
    solutions = np.zeros_like(sides)
    for network, (matrix, side) in enumerate(zip(matrices, sides, strict=True)):
        _, solution, failed = solve(matrix.T, side, lower=True, overwrite_a=True)
        if not failed:
            solutions[network] = solution
    return solutions
