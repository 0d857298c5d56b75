"""Ways to fit a head. Each takes standardised rows, classes numbered from 0, and row weights.

Their hyperparameters are fixed. Features are scaled to a total variance of 1 for each view, so one
setting serves views of any width.
"""

import warnings
from collections.abc import Callable

import numpy as np
import scipy.linalg
import xgboost
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from app.arrays import Floats, Ints
from app.learning.dataset import balanced
from app.learning.heads import Bayes, Boosted, Head, Kernel, Linear, Perceptron, Tree, rbf

Learner = Callable[[Floats, Ints, Floats], Head]
KERNEL_COMPONENTS = 96
KERNEL_ROWS = 8000  # The kernel matrix grows with the square of this.


def _per_class(weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
    """scikit-learn gives one column for two classes; give two."""
    if weights.shape[1] > 1:
        return weights, bias
    return np.hstack([-weights, weights]) / 2, np.append(-bias, bias) / 2


def logistic(x: Floats, y: Ints, weights: Floats) -> Linear:
    """Multinomial logistic regression, with every class counting the same."""
    fitted = LogisticRegression(C=0.7, max_iter=500).fit(x, y, balanced(y, weights))
    return Linear(*_per_class(fitted.coef_.T, fitted.intercept_))


def discriminant(x: Floats, y: Ints, weights: Floats, *, whiten: bool = False) -> Linear:
    """Gaussian classes with one covariance, shrunk more when rows are few. Closed form.

    With `whiten` every row counts fully in the covariance. Pseudo-labelled rows then teach which
    directions vary most within a class, such as instrumentation among a composer's works.
    """
    membership = np.eye(y.max() + 1, dtype=np.float32)[y] * weights[:, None].astype(np.float32)
    means = membership.T @ x / membership.sum(axis=0)[:, None]
    weights = np.ones(len(x)) if whiten else weights
    residuals = (x - means[y]) * np.sqrt(weights / weights.sum())[:, None].astype(np.float32)
    covariance, width = (residuals.T @ residuals).astype(float), x.shape[1]
    shrinkage = np.trace(covariance) / width * (0.3 + 3 * width / weights.sum()) + 1e-6
    slopes = scipy.linalg.solve(covariance + shrinkage * np.eye(width), means.T, assume_a="pos")
    return Linear(slopes, -np.einsum("ij,ji->i", means, slopes) / 2)


def linear_svm(x: Floats, y: Ints, weights: Floats) -> Linear:
    """With Platt scaling, fitted to the margins with Platt's softened targets."""
    svm = LinearSVC(dual=False).fit(x, y, weights)
    margins = svm.decision_function(x).reshape(len(x), -1)
    softening = 1 / (np.bincount(y)[y] + 2)
    other = (y + 1 + np.arange(len(y)) % y.max()) % (y.max() + 1)
    platt = LogisticRegression(C=100, max_iter=500).fit(
        np.vstack([margins, margins]), np.append(y, other), np.append(weights, weights * softening)
    )
    bias = platt.coef_ @ svm.intercept_ + platt.intercept_
    return Linear(*_per_class(svm.coef_.T @ platt.coef_.T, bias))


def naive_bayes(x: Floats, y: Ints, weights: Floats) -> Bayes:
    """Gaussian naive Bayes. A floor under the variances keeps constant features harmless."""
    fitted = GaussianNB().fit(x, y, weights)
    return Bayes(fitted.theta_, np.sqrt(fitted.var_ + 0.01 / x.shape[1]))


def decision_tree(x: Floats, y: Ints, weights: Floats) -> Tree:
    """One CART tree, whose leaves give the logs of their class shares."""
    tree = DecisionTreeClassifier(max_depth=12, min_samples_leaf=2, random_state=0)
    nodes = tree.fit(x, y, weights).tree_
    children = np.column_stack([nodes.children_left, nodes.children_right])
    return Tree(children, nodes.feature.copy(), nodes.threshold, np.log(nodes.value[:, 0] + 1e-4))


def kernel_svm(x: Floats, y: Ints, weights: Floats) -> Kernel:
    """One RBF machine per class against the rest."""
    weights = balanced(y, weights)
    rows = np.argsort(-weights, kind="stable")[:KERNEL_ROWS]
    components = np.linalg.eigh(x.T @ x)[1][:, -KERNEL_COMPONENTS:]
    components *= np.sqrt(0.35 / ((x @ components).var(axis=0).sum() + 1e-9))
    points = x[rows] @ components
    kernel = rbf(points, points).astype(float)
    duals, bias = np.zeros((len(rows), y.max() + 1)), np.zeros(y.max() + 1)
    for target in range(y.max() + 1):
        svm = SVC(C=1.5, kernel="precomputed", tol=0.01).fit(
            kernel, y[rows] == target, weights[rows]
        )
        duals[svm.support_, target], bias[target] = svm.dual_coef_[0], svm.intercept_[0]
    used = duals.any(axis=1)
    return Kernel(components, points[used], duals[used], bias)


def boosted_trees(x: Floats, y: Ints, weights: Floats) -> Boosted:
    """XGBoost, with shallow trees on few columns each: the features are many and alike."""
    settings = {
        "objective": "multi:softprob",
        "num_class": y.max() + 1,
        "max_depth": 3,
        "max_bin": 32,
        "eta": 0.2,
        "subsample": 0.6,
        "colsample_bytree": 0.25,
        "min_child_weight": min(4, len(y) / 200),
        "nthread": 1,
    }
    rows = xgboost.QuantileDMatrix(x, y, weight=balanced(y, weights), max_bin=32, nthread=1)
    return Boosted(np.frombuffer(xgboost.train(settings, rows, 60).save_raw("ubj"), np.uint8))


def perceptron(x: Floats, y: Ints, weights: Floats) -> Perceptron:
    """A multilayer perceptron with 128 hidden units. Few rows get more epochs."""
    epochs = int(np.clip(60_000 / len(x), 12, 300))
    network = MLPClassifier(
        (128,), alpha=0.05, learning_rate_init=0.004, max_iter=epochs, random_state=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        network.fit(x, y, balanced(y, weights))  # Stopping early is the regulariser.
    hidden, last = zip(network.coefs_, network.intercepts_, strict=True)
    return Perceptron(*hidden, *_per_class(*last))
