"""The kernels. They form one module, so that small functions inline across files."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from cython cimport floating
from cython.parallel cimport prange
from libc.float cimport DBL_MAX, FLT_MAX, FLT_MIN
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, NAN, fabs, frexp, isfinite, ldexp, nextafterf, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t, uintptr_t
from libc.string cimport memcmp, memcpy, memset
from libcpp.algorithm cimport lower_bound, nth_element, sort
from libcpp.atomic cimport atomic
from libcpp.vector cimport vector

from simd cimport *

from bisect import bisect_left, insort

import numpy as np

# Foundations
include "bits.pxi"
include "rows.pxi"
include "parallel.pxi"
include "referee.pxi"
include "frame.pxi"
include "strips.pxi"

# The assignment step: one file for each path
include "assign.pxi"
include "bounds.pxi"
include "shorts.pxi"
include "screen.pxi"
include "screen_shorts.pxi"
include "filter.pxi"
include "assign_strips.pxi"
include "assign_brute.pxi"
include "assign_shorts.pxi"
include "tree.pxi"
include "assign_tiles.pxi"
include "shortlist.pxi"
include "quantize.pxi"
include "short_points.pxi"
include "gaps.pxi"
include "assign_gaps.pxi"
include "panels.pxi"
include "runoff.pxi"
include "group_bounds.pxi"
include "contests.pxi"
include "assign_bytes.pxi"
include "table.pxi"
include "assign_sparse.pxi"

# The update step, seeding, and distances for users
include "sums.pxi"
include "update.pxi"
include "farthest.pxi"
include "seeding.pxi"
include "seeding_strips.pxi"
include "seeding_bytes.pxi"
include "seeding_sparse.pxi"
include "distances.pxi"
include "convert.pxi"
include "csr.pxi"
include "lengths.pxi"
include "merging.pxi"
include "minibatch.pxi"
