from .classification import Classification as Classification
from .drift import DriftMonitor as DriftMonitor
from .misses import MissMonitor as MissMonitor
from .regression import Regression as Regression
from .regression import replay as replay
