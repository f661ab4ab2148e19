"""The kernels. They form one module, so that small functions inline across files.

Each file may use only those above it in this list, and says at its head which it does.
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cython cimport floating
from libc.float cimport DBL_MAX, FLT_MAX, FLT_MIN
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, NAN, cbrt, fabs, frexp, isfinite, ldexp, log, nextafterf, sqrt, sqrtf
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memcpy, memmove, memset
from libcpp.algorithm cimport lower_bound, nth_element, pop_heap, push_heap, reverse, sort
from libcpp.atomic cimport atomic
from libcpp.queue cimport priority_queue
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from fastkmeans._kernels.launcher cimport Launcher, seconds_now
from simd cimport *

import numpy as np

# What every kernel stands on
include "core/bits.pxi"
include "core/prefetch.pxi"
include "core/elements.pxi"
include "core/rows.pxi"
include "core/float_mode.pxi"
include "core/memory.pxi"
include "core/parallel.pxi"
include "core/referee.pxi"
include "core/rounding.pxi"
include "core/normalizer.pxi"
include "core/center_job.pxi"

# The forms in which rows and centres are held
include "layout/transposed.pxi"
include "layout/transposed_rows.pxi"
include "layout/int16.pxi"
include "layout/int16_rows.pxi"
include "layout/int16_points.pxi"
include "layout/int8.pxi"
include "layout/int8_rows.pxi"
include "layout/sparse_table.pxi"
include "layout/kd_tree.pxi"

# Inexact distances, with a bound on their error
include "screen/float32.pxi"
include "screen/int16.pxi"
include "screen/scores.pxi"
include "screen/int16_sets.pxi"
include "screen/int8.pxi"
include "screen/int8_batch.pxi"
include "screen/rerank.pxi"

# Ruling centres out without a distance
include "bounds/center_moves.pxi"
include "bounds/hamerly.pxi"
include "bounds/elkan.pxi"
include "bounds/yinyang.pxi"
include "bounds/kanungo.pxi"

# The assignment step: one file for each path
include "assign/equal_centers.pxi"
include "assign/base.pxi"
include "assign/transposed.pxi"
include "assign/brute.pxi"
include "assign/tiles.pxi"
include "assign/elkan.pxi"
include "assign/yinyang.pxi"
include "assign/sparse.pxi"
include "assign/incomplete.pxi"

# k-means++
include "seed/running_potential.pxi"
include "seed/plusplus.pxi"
include "seed/transposed.pxi"
include "seed/boxed.pxi"
include "seed/direct.pxi"
include "seed/int8.pxi"
include "seed/sparse.pxi"

# The optimum for one column
include "seed/priced_cuts.pxi"
include "seed/optimal.pxi"

# The update step
include "update/sums.pxi"
include "update/means.pxi"
include "update/medians.pxi"
include "update/ward.pxi"
include "update/minibatch.pxi"

# What a model is asked
include "query/blocks.pxi"
include "query/squares.pxi"
include "query/distances.pxi"
include "query/ranking.pxi"
include "query/nearest.pxi"
include "query/cluster_distances.pxi"
include "query/dense_pairs.pxi"
include "query/sparse_pairs.pxi"
include "query/tree.pxi"

# Labels by another rule than the least Euclidean distance
include "rules/costs.pxi"
include "rules/manhattan.pxi"
include "rules/cluster_graph.pxi"
include "rules/size_limits.pxi"

# From what users pass to rows
include "input/convert.pxi"
include "input/csr.pxi"
include "input/equal_rows.pxi"
include "input/lengths.pxi"
