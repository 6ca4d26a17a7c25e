"""A trial of the search as one kernel, compiled from its Python source.

Small tables would otherwise spend their time between passes, not in them.
"""

from kmeans_frames.engine import backend, kernels
from kmeans_frames.engine.kernels.internals.compiler import kernel, stand_in, step
from kmeans_frames.engine.kernels.internals.records import allow_methods
from kmeans_frames.engine.rows.block import Block
from kmeans_frames.engine.trial import trial

for _pass in backend.PASSES:
    stand_in(getattr(kernels, _pass.__name__), _pass)
for _function in backend.JITTABLE:
    step(_function)
allow_methods(Block)

whole_trial = kernel(trial)
