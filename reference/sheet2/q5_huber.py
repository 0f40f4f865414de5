r"""The Huber loss

For $\lambda > 0$ (`lam`) and $\mu > 0$ (`mu`), define

$$h_{\lambda,\mu}(z) = \begin{cases}
\lambda \left(|z| - \frac{\lambda}{4\mu}\right) & \text{if } |z| \ge \frac{\lambda}{2\mu}, \\
\mu z^2 & \text{otherwise.}
\end{cases}$$

We call $\lambda / (2\mu)$ the *threshold*, and write $h$ for short. Books and libraries often parametrise
this function differently, so work from the definition here. `z` is always a one-dimensional array, and `X`
can have any shape.
"""

import numpy as np

from grader import Case, answer, exercise, given, written

from .cases import huber_fits, huber_inputs, penalised_fits, split_fits
from .probes import drawn_curves, shows_each_loss


@exercise(points=2, cases=huber_inputs)
def huber(z, lam, mu):
    """Return the array of $h(z_j)$ for each entry of `z`. For example, $h_{4,1}$ takes $(1, 2, 3, -5)$ to
    $(1, 4, 8, 16)$.
    """
    size = np.abs(z)
    return np.where(size >= lam / (2 * mu), lam * (size - lam / (4 * mu)), mu * size**2)


@exercise(points=1, cases=huber_inputs, builds_on=[huber])
def huber_penalty(z, lam, mu):
    r"""Return the number $\sum_j h(z_j)$."""
    return np.sum(huber(z, lam, mu))


@exercise(points=2, cases=[Case("the plot")], probe=drawn_curves, accept=shows_each_loss, builds_on=[huber])
def plot_losses():
    """Draw the absolute loss $|z|$, the squared loss $z^2$ and $h_{4,1}(z)$ against $z$ with matplotlib, over
    at least $[-3, 3]$.

    Use one axes or three, lines or scattered points, and any grid of five or more points. The plotted values
    are what is checked: you need not return anything, and `plt.show()` is optional.
    """
    import matplotlib.pyplot as plt

    z = np.linspace(-4, 4, 81)
    plt.plot(z, np.abs(z), label="absolute")
    plt.plot(z, z**2, label="squared")
    plt.plot(z, huber(z, 4, 1), label="Huber, λ = 4, μ = 1")
    plt.legend()


@given
def the_plot():
    """This shows your plot."""
    import matplotlib.pyplot as plt

    if __name__ == "__main__":
        try:
            plot_losses()
            plt.show()
        except NotImplementedError:
            print("Write huber and plot_losses first.")


@written(
    rubric={
        "The squared loss grows quadratically, so an outlier can dominate the fit": 1,
        "Huber is quadratic near 0 and grows linearly, like the absolute loss but not equal to it": 1,
    }
)
def outlier_comparison():
    """Compare the three losses in your plot. How does an outlier affect a fit under each of them?"""
    return r"""
    The squared loss has slope $2z$, so a point pulls on the fit in proportion to its residual, and a single
    outlier can dominate. The absolute loss has slope $\pm 1$ however far the point lies, which is robust, but
    it has a kink at 0.

    $h_{4,1}$ equals $z^2$ on $[-2, 2]$ and $4(|z| - 1)$ outside. It grows linearly like the absolute loss,
    though it is not equal to it: its slope there is $\pm 4$. So it bounds each outlier's pull and is
    differentiable everywhere.
    """


@written(
    rubric={
        "h′ on both branches": 1,
        "The branches agree at the threshold": 1,
        "The chain rule, with its sign and the factor 1/N": 1,
    }
)
def huber_gradient_derivation():
    r"""Find $h'(z)$, and check that it exists at the threshold. Then derive the gradient in $w$ of

    $$L(w) = \frac{1}{N} \sum_i h(y_i - w^\top x_i).$$
    """
    return r"""
    Inside the threshold $h'(z) = 2\mu z$, and outside it $h'(z) = \lambda\,\mathrm{sign}(z)$. At
    $z = \pm\lambda/(2\mu)$ both branches have the value $\lambda^2/(4\mu)$ and the slope $\pm\lambda$, so $h$
    is differentiable there too. The residual $y_i - w^\top x_i$ has gradient $-x_i$, and the chain rule gives

    $$\nabla L(w) = -\frac{1}{N} \sum_i h'(y_i - w^\top x_i)\, x_i.$$
    """


@exercise(points=1, cases=huber_inputs)
def huber_derivative(z, lam, mu):
    """Return the array of $h'(z_j)$ for each entry of `z`."""
    return np.where(np.abs(z) >= lam / (2 * mu), lam * np.sign(z), 2 * mu * np.asarray(z))


@exercise(points=1, cases=huber_fits, builds_on=[huber, huber_penalty])
def huber_loss(w, X, y, lam, mu):
    r"""Return the number $L(w) = \frac{1}{N} \sum_i h(y_i - w^\top x_i)$."""
    return np.mean(huber(y - X @ w, lam, mu))


@exercise(points=2, cases=huber_fits, builds_on=[huber_derivative])
def huber_gradient(w, X, y, lam, mu):
    r"""Return $\nabla L(w)$, a vector of length $D$."""
    return -X.T @ huber_derivative(y - X @ w, lam, mu) / len(y)


@exercise(points=1, cases=penalised_fits, builds_on=[huber, huber_penalty])
def objective_h(z, X, y, lam, mu, loss):
    r"""Now let $h$ be the *penalty* on a weight vector $z$ of length $D$, with any loss $\ell$ on the
    residuals. Return the number

    $$H(z) = \sum_j h(z_j) + \frac{1}{N} \sum_i \ell(y_i - z^\top x_i).$$

    `loss` is the function $\ell$. Call it on a number, or on an array to get $\ell$ of each entry. It is not
    always symmetric: $\ell(r)$ can differ from $\ell(-r)$.
    """
    return huber_penalty(z, lam, mu) + np.mean(loss(y - X @ z))


@exercise(points=1, cases=split_fits)
def objective_s(v, w, X, y, lam, mu, loss):
    r"""Split the weights into two vectors $v$ and $w$ of length $D$. With `loss` as in `objective_h`, return
    the number

    $$S(v, w) = \lambda \|v\|_1 + \mu \|w\|^2 + \frac{1}{N} \sum_i \ell\left(y_i - (v + w)^\top x_i\right).$$

    You may use without proof that $H(z)$ is the least value of $S(v, w)$ over all splits $v + w = z$.
    """
    return lam * np.sum(np.abs(v)) + mu * np.sum(w**2) + np.mean(loss(y - X @ (v + w)))


METHODS = ["lasso", "least squares", "ridge"]


@answer(points=1, options=METHODS)
def limit_large_lambda():
    r"""Let $\ell$ be the squared loss. Which method does minimising $H$ become as $\lambda \to \infty$, with
    $\mu$ fixed?
    """
    return "ridge"


@answer(points=1, options=METHODS)
def limit_large_mu():
    r"""Which method does it become as $\mu \to \infty$, with $\lambda$ fixed?"""
    return "lasso"


@written(rubric={"Large λ leaves the penalty μ‖z‖²": 1, "Large μ leaves the penalty λ‖z‖₁": 1})
def limits_explanation():
    """Explain both limits, from $H$ or from $S$."""
    return r"""
    As $\lambda \to \infty$ the threshold $\lambda/(2\mu)$ grows without bound, so every $z_j$ lies inside it
    and the penalty is $\mu\|z\|^2$: ridge. In $S$, any $v \ne 0$ becomes too costly, which leaves only $w$.

    As $\mu \to \infty$ the threshold and the offset $\lambda^2/(4\mu)$ shrink to 0, so the penalty tends to
    $\lambda\|z\|_1$: the lasso. In $S$, any $w \ne 0$ becomes too costly, which leaves only $v$.
    """
