"""Rules as scikit-learn estimators, and its trees as rules. Needs the `sklearn` extra."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    message = "rulegen.sklearn needs scikit-learn: pip install scikit-learn"
    raise ImportError(message) from error

from rulegen.sklearn.estimators import RuleClassifier, RuleRegressor
from rulegen.sklearn.trees import from_sklearn

__all__ = ["RuleClassifier", "RuleRegressor", "from_sklearn"]
