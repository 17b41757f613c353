from .any_score import p_values as p_values
from .kernel_density import KernelDensity as KernelDensity
from .kernel_ridge import KernelRidge as KernelRidge
from .neighbors import NearestNeighbors as NearestNeighbors
from .prototype import Prototype as Prototype
from .refit import Refit as Refit
from .ridge import Mean as Mean
from .ridge import Ridge as Ridge
