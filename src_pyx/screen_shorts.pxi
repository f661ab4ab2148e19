# A quicker and coarser screen for strips: 16-bit dot products, two features to a word.
#
# With errors of at most h|x| and h|c|, where h is `short_error`, 2 x.c is off by a little over
# 4h|x||c|. So with float32's rounding, |x|^2 + |c|^2 - 2 x.c is within s (|x|^2 + |c|^2) of the
# distance, where s is `short_share`. Centres are ranked by the lowest distance that this allows, and
# the first is certain if its highest is below the second's lowest.

cdef inline float short_share(Py_ssize_t d) noexcept nogil:
    return <float> 2.1 * short_error(d) + rounding_share(d)


cdef struct ShortStrips:
    int* words
    float* steps
    float* low_norms  # (1 - s) |point|^2


cdef inline Py_ssize_t short_strips_size(Py_ssize_t count, Py_ssize_t d) noexcept:
    return round_up(count, STRIP) * (ceil_div(d, 2) + 2) * 4


cdef inline ShortStrips short_strips_in(void* memory, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t padded = round_up(count, STRIP)
    return ShortStrips(<int*> memory + 2 * padded, <float*> memory, <float*> memory + padded)


cdef inline ShortStrips from_point(ShortStrips strips, Py_ssize_t first, Py_ssize_t d) noexcept nogil:
    return ShortStrips(strips.words + first * ceil_div(d, 2), strips.steps + first, strips.low_norms + first)


cdef void shorten_strips(const float* strips, Py_ssize_t count, Py_ssize_t d, ShortStrips out) noexcept nogil:
    cdef float share = short_share(d)
    cdef Vec[float] norms, steps, inverse
    cdef Py_ssize_t v, w
    cdef const float* lanes
    cdef int* words
    for v in range(2 * ceil_div(count, STRIP)):
        lanes = strips + ((v & ~1) * d + (v & 1)) * LANES
        words = out.words + ((v & ~1) * ceil_div(d, 2) + (v & 1)) * LANES
        norms = lane_norms(lanes, d)
        steps = short_steps(norms)
        inverse = splat[float](1) / steps
        store(out.steps + v * LANES, steps)
        store(out.low_norms + v * LANES, norms * splat[float](1 - share))
        for w in range(d // 2):
            store(words + w * STRIP, to_shorts(
                load(lanes + 2 * w * STRIP), load(lanes + (2 * w + 1) * STRIP), inverse
            ))
        if d & 1:
            store(words + d // 2 * STRIP, to_shorts(load(lanes + (d - 1) * STRIP), splat[float](0), inverse))


cdef bint shorten_centers(const Candidates* centers, Py_ssize_t d, ShortStrips out) noexcept nogil:
    """Return whether every centre is small enough for this screen."""
    cdef Py_ssize_t j
    cdef bint usable = True
    shorten_strips(centers.strips, centers.count, d, out)
    for j in range(centers.count):
        out.steps[j] *= -2
        usable &= out.low_norms[j] < LARGEST_NORM
    for j in range(centers.count, round_up(centers.count, STRIP)):
        out.low_norms[j] = INFINITY
    return usable


cdef struct ShortRanking:
    # The runner-up is in another tile than the leader, or in another place in its tile. So it is
    # enough to rank each tile's least and each place's least, which takes fewer steps.
    Ranking tiles
    Vec[float] places[TILE_POINTS]


cdef inline void rank_short_tile(
    ShortStrips rows, ShortStrips centers, size_t first, Py_ssize_t n_words, ShortRanking* rankings
) noexcept nogil:
    cdef const int* words = centers.words + first // STRIP * STRIP * n_words + first % STRIP
    cdef Vec[int] dots[2 * TILE_POINTS]
    cdef Vec[float] score, least
    cdef Py_ssize_t w, c, half
    for c in range(2 * TILE_POINTS):
        dots[c] = splat[int](0)
    for w in range(n_words):
        for c in range(TILE_POINTS):
            for half in range(2):
                dots[2 * c + half] = add_short_products(
                    dots[2 * c + half], load(rows.words + w * STRIP + half * LANES),
                    splat[int](words[w * STRIP + c]),
                )
    for half in range(2):
        least = splat[float](INFINITY)
        for c in range(TILE_POINTS):
            score = to_floats(dots[2 * c + half]) * load(rows.steps + half * LANES)
            score = score * splat[float](centers.steps[first + c])
            score = score + splat[float](centers.low_norms[first + c])
            rankings[half].places[c] = minimum(score, rankings[half].places[c])
            least = minimum(score, least) if c else score
        # Negative floats sort backwards as integers, but two of them leave the row in doubt.
        rankings[half].tiles = rank(rankings[half].tiles, least + load(rows.low_norms + half * LANES), first)


cdef inline Ranking combine(const ShortRanking* ranking, Vec[float] low_norms) noexcept nogil:
    cdef Ranking places = no_ranking()
    cdef int c
    for c in range(TILE_POINTS):
        places = rank(places, ranking.places[c] + low_norms, c)
    places.label = places.label + ranking.tiles.label
    places.second = minimum(places.second, ranking.tiles.second)
    return places


cdef void screen_short_strips(
    ShortStrips strips, Py_ssize_t n_strips, ShortStrips centers, Py_ssize_t k, Py_ssize_t d, Screened* out
) noexcept nogil:
    cdef ShortStrips rows
    cdef float share = short_share(d)
    cdef Vec[float] best, second, norms, spread = splat[float](2 * share / (1 - share))
    cdef ShortRanking rankings[2]
    cdef Ranking ranking
    cdef Py_ssize_t s, c, tile, half, at, n_tiles = ceil_div(k, TILE_POINTS)
    cdef int lines = ceil_div(STRIP * d * sizeof(double) // CACHE_LINE, n_tiles)
    cdef unsigned unsure
    cdef int* end = out.unsure
    for s in range(n_strips):
        rows = from_point(strips, s * STRIP, d)
        for half in range(2):
            rankings[half].tiles = no_ranking()
            for c in range(TILE_POINTS):
                rankings[half].places[c] = splat[float](INFINITY)
        for tile in range(n_tiles):
            request_next(&out.ahead, lines)
            rank_short_tile(rows, centers, tile * TILE_POINTS, ceil_div(d, 2), rankings)
        unsure = 0
        for half in range(2):
            at = s * STRIP + half * LANES
            ranking = combine(&rankings[half], load(rows.low_norms + half * LANES))
            store(out.nearest + at, ranking.label)
            norms = load(rows.low_norms + half * LANES) + look_up(centers.low_norms, out.nearest + at)
            best = from_bits(ranking.best) + (norms * spread + splat[float](TINY))
            second = from_bits(ranking.second) - splat[float](TINY)
            if out.margins != NULL:
                store(out.margins + at, square_root(second) - square_root(best))
            unsure |= lanes_not_above(second, best) << half * LANES
        if unsure:
            end = list_bits(unsure, s * STRIP, end)
    out.n_unsure = end - out.unsure
