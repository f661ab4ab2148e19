// The vector primitives: the only code that knows an instruction set.
// Each has a portable form, so any width can be built and tested on any CPU.
#pragma once
#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#define PRIMITIVE static inline __attribute__((always_inline))
#if defined(__AVX512VNNI__) && VECTOR_BYTES == 64
#define AVX512
#elif defined(__AVX2__) && VECTOR_BYTES == 32
#define AVX2
#elif defined(__SSE2__) && VECTOR_BYTES == 16
#define SSE2
#elif defined(__aarch64__) && VECTOR_BYTES == 16
#define NEON
#include <arm_neon.h>
#if defined(__ARM_FEATURE_DOTPROD)
#define DOTPROD
#endif
#elif VECTOR_BYTES == 64
#define PORTABLE512  // AVX-512's width and its kind of byte sums, for tests on any CPU
#endif
#if defined(AVX512) || defined(AVX2) || defined(SSE2)
#if defined(AVX512) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"  // gcc 12 warns of its own intrinsics
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#endif

template <class T, int bytes> struct VectorOf { typedef T type __attribute__((vector_size(bytes))); };
template <class T, int bytes = VECTOR_BYTES> using Vec = typename VectorOf<T, bytes>::type;
enum { LANES = VECTOR_BYTES / 4, DOUBLE_LANES = VECTOR_BYTES / 8 };

// The thread's rounding and underflow. On x86, <cfenv> also saves the old x87 unit's, which is slow.
#if defined(AVX512) || defined(AVX2) || defined(SSE2)
typedef unsigned FloatMode;
PRIMITIVE FloatMode enter_default_mode() { FloatMode mode = _mm_getcsr(); _mm_setcsr(_MM_MASK_MASK); return mode; }
PRIMITIVE void restore_mode(FloatMode mode) { _mm_setcsr(mode); }
#else
typedef fenv_t FloatMode;
PRIMITIVE FloatMode enter_default_mode() { FloatMode mode; fegetenv(&mode); fesetenv(FE_DFL_ENV); return mode; }
PRIMITIVE void restore_mode(FloatMode mode) { fesetenv(&mode); }
#endif

// Memory. Nothing needs to be aligned.
template <class T> PRIMITIVE Vec<T> load(const T* p) { Vec<T> v; memcpy(&v, p, sizeof v); return v; }
template <class T> PRIMITIVE Vec<T> load_up_to(const T* p, ptrdiff_t count) { Vec<T> v{}; if (count * sizeof(T) >= sizeof v) return load(p); for (size_t i = 0; i < sizeof v / sizeof(T); i++) v[i] = ptrdiff_t(i) < count ? p[i] : 0; return v; }
template <class T> PRIMITIVE void store(T* p, Vec<T> v) { memcpy(p, &v, sizeof v); }
template <class T> PRIMITIVE Vec<T> splat(T x) { return x - Vec<T>{}; }
PRIMITIVE Vec<double> lane_numbers() { const double numbers[] = {0, 1, 2, 3, 4, 5, 6, 7}; return load(numbers); }
template <class T, size_t... i> PRIMITIVE Vec<T> gather(const T* p, ptrdiff_t stride, std::index_sequence<i...>) { return Vec<T>{p[ptrdiff_t(i) * stride]...}; }
template <class T> PRIMITIVE Vec<T> gather(const T* p, ptrdiff_t stride) { return gather(p, stride, std::make_index_sequence<VECTOR_BYTES / sizeof(T)>()); }
template <size_t... i> PRIMITIVE Vec<float> look_up(const float* table, const int* p, std::index_sequence<i...>) { return Vec<float>{table[p[i]]...}; }
PRIMITIVE Vec<float> look_up(const float* table, const int* p) { return look_up(table, p, std::make_index_sequence<LANES>()); }
#if defined(__clang__)
#define SHUFFLE(a, b, lane) __builtin_shufflevector(a, b, (lane)...)
#else
#define SHUFFLE(a, b, lane) __builtin_shuffle(a, b, decltype(a < b){int(lane)...})
#endif
// Lanes `first`, `first` + 2, ... of two vectors' worth of memory.
template <int first, class T, size_t... i> PRIMITIVE Vec<T> alternate(const T* p, std::index_sequence<i...>) { Vec<T> a = load(p), b = load(p + sizeof...(i)); return SHUFFLE(a, b, 2 * i + first); }
template <class T> PRIMITIVE Vec<T> load_even(const T* p) { return alternate<0>(p, std::make_index_sequence<VECTOR_BYTES / sizeof(T)>()); }
template <class T> PRIMITIVE Vec<T> load_odd(const T* p) { return alternate<1>(p, std::make_index_sequence<VECTOR_BYTES / sizeof(T)>()); }
// Transposing works on 16-byte pieces, within which shuffles are cheap.
template <class V, size_t... i> PRIMITIVE auto join(V a, V b, std::index_sequence<i...>) { constexpr size_t n = sizeof...(i) / 2; return Vec<std::decay_t<decltype(a[0])>, 2 * sizeof a>{(i < n ? a : b)[i % n]...}; }
#if defined(AVX2) || defined(AVX512)
PRIMITIVE Vec<float, 32> join(Vec<float, 16> a, Vec<float, 16> b, std::make_index_sequence<8>) { return _mm256_set_m128(b, a); }
PRIMITIVE Vec<double, 32> join(Vec<double, 16> a, Vec<double, 16> b, std::make_index_sequence<4>) { return _mm256_set_m128d(b, a); }
#endif
#if defined(AVX512)
PRIMITIVE Vec<float> join(Vec<float, 32> a, Vec<float, 32> b, std::make_index_sequence<16>) { return _mm512_insertf32x8(_mm512_castps256_ps512(a), b, 1); }
PRIMITIVE Vec<double> join(Vec<double, 32> a, Vec<double, 32> b, std::make_index_sequence<8>) { return _mm512_insertf64x4(_mm512_castpd256_pd512(a), b, 1); }
#endif
template <class T, int bytes = VECTOR_BYTES> PRIMITIVE Vec<T, bytes> load_pieces(const T* p, ptrdiff_t stride) {
    if constexpr (bytes == 16) { Vec<T, 16> v; memcpy(&v, p, 16); return v; }
    else return join(load_pieces<T, bytes / 2>(p, stride), load_pieces<T, bytes / 2>(p + bytes / 32 * stride, stride), std::make_index_sequence<bytes / sizeof(T)>());
}
template <int half, class V, size_t... i> PRIMITIVE V zip(V a, V b, std::index_sequence<i...>) { constexpr size_t n = 16 / sizeof a[0]; return SHUFFLE(a, b, i / n * n + half * n / 2 + i % n / 2 + i % 2 * sizeof...(i)); }
template <class V> PRIMITIVE V zip_low(V a, V b) { return zip<0>(a, b, std::make_index_sequence<sizeof a / sizeof a[0]>()); }
template <class V> PRIMITIVE V zip_high(V a, V b) { return zip<1>(a, b, std::make_index_sequence<sizeof a / sizeof a[0]>()); }

// Lane by lane. Where a lane of `a` is NaN, minimum and maximum give `b`.
#if defined(PORTABLE512)
// gcc would compare a vector that is wider than the CPU's one lane at a time.
template <class V, class W> PRIMITIVE W where_less(V a, V b, W yes, W no) {
    if constexpr (sizeof(V) <= 16) return a < b ? yes : no;
    else {
        union { V whole; Vec<std::decay_t<decltype(a[0])>, 16> piece[sizeof(V) / 16]; } x{a}, y{b};
        union { W whole; Vec<std::decay_t<decltype(no[0])>, 16> piece[sizeof(W) / 16]; } first{yes}, out{no};
        for (size_t i = 0; i < sizeof(V) / 16; i++) out.piece[i] = x.piece[i] < y.piece[i] ? first.piece[i] : out.piece[i];
        return out.whole;
    }
}
template <class V> PRIMITIVE V minimum(V a, V b) { return where_less(a, b, a, b); }
template <class V> PRIMITIVE V maximum(V a, V b) { return where_less(b, a, a, b); }
#else
template <class V, class W> PRIMITIVE W where_less(V a, V b, W yes, W no) { return a < b ? yes : no; }
template <class V> PRIMITIVE V minimum(V a, V b) { return a < b ? a : b; }
template <class V> PRIMITIVE V maximum(V a, V b) { return a > b ? a : b; }
#endif
PRIMITIVE Vec<float> where_bit(Vec<int> words, int bit, Vec<float> yes, Vec<float> no) { return (Vec<int>)((Vec<unsigned>)words << (31 - bit)) < 0 ? yes : no; }
PRIMITIVE Vec<int> bits_of(Vec<float> v) { return (Vec<int>)v; }
PRIMITIVE Vec<float> from_bits(Vec<int> v) { return (Vec<float>)v; }
PRIMITIVE Vec<float> magnitude(Vec<float> v) { return from_bits(bits_of(v) & INT32_MAX); }
PRIMITIVE Vec<double> magnitude(Vec<double> v) { return (Vec<double>)((Vec<int64_t>)v & INT64_MAX); }
// At least 0.94 sqrt(a b): a float's bits are nearly its logarithm.
PRIMITIVE Vec<float> rough_geometric_mean(Vec<float> a, Vec<float> b) { return (Vec<float>)(((Vec<unsigned>)a + (Vec<unsigned>)b) >> 1); }
PRIMITIVE Vec<float> to_floats(Vec<int> v) { return __builtin_convertvector(v, Vec<float>); }

#if defined(AVX512)
#define X86(name) _mm512_##name
#elif defined(AVX2)
#define X86(name) _mm256_##name
#elif defined(SSE2)
#define X86(name) _mm_##name
#endif
#if defined(X86)
PRIMITIVE Vec<float> square_root(Vec<float> v) { return X86(sqrt_ps)(v); }
PRIMITIVE Vec<double> square_root(Vec<double> v) { return X86(sqrt_pd)(v); }
#elif defined(NEON)
PRIMITIVE Vec<float> square_root(Vec<float> v) { return vsqrtq_f32(v); }
PRIMITIVE Vec<double> square_root(Vec<double> v) { return vsqrtq_f64(v); }
#else
template <class V> PRIMITIVE V square_root(V v) { for (size_t i = 0; i < sizeof v / sizeof v[0]; i++) v[i] = __builtin_sqrt(v[i]); return v; }
#endif
PRIMITIVE Vec<float, VECTOR_BYTES / 2> load_half(const float* p) { Vec<float, VECTOR_BYTES / 2> v; memcpy(&v, p, sizeof v); return v; }
PRIMITIVE Vec<double> load_doubles(const double* p) { return load(p); }
#if defined(AVX512) || defined(AVX2)
PRIMITIVE Vec<double> load_doubles(const float* p) { return X86(cvtps_pd)(load_half(p)); }
#else
PRIMITIVE Vec<double> load_doubles(const float* p) { return __builtin_convertvector(load_half(p), Vec<double>); }
#endif
PRIMITIVE Vec<float> narrow(Vec<double> a, Vec<double> b) { typedef Vec<float, VECTOR_BYTES / 2> Half; return join(__builtin_convertvector(a, Half), __builtin_convertvector(b, Half), std::make_index_sequence<LANES>()); }
// Narrow types, as floats.
struct Half { uint16_t bits; };
#if defined(AVX512) || defined(AVX2)
template <int bytes> PRIMITIVE auto load_raw(const void* p) { if constexpr (bytes == 32) return _mm256_loadu_si256((const __m256i*)p); else if constexpr (bytes == 16) return _mm_loadu_si128((const __m128i*)p); else return _mm_loadl_epi64((const __m128i*)p); }
PRIMITIVE Vec<float> load_floats(const int8_t* p) { return to_floats((Vec<int>)X86(cvtepi8_epi32)(load_raw<LANES>(p))); }
PRIMITIVE Vec<float> load_floats(const uint8_t* p) { return to_floats((Vec<int>)X86(cvtepu8_epi32)(load_raw<LANES>(p))); }
PRIMITIVE Vec<float> load_floats(const int16_t* p) { return to_floats((Vec<int>)X86(cvtepi16_epi32)(load_raw<2 * LANES>(p))); }
PRIMITIVE Vec<float> load_floats(const uint16_t* p) { return to_floats((Vec<int>)X86(cvtepu16_epi32)(load_raw<2 * LANES>(p))); }
PRIMITIVE Vec<float> load_floats(const Half* p) { return X86(cvtph_ps)(load_raw<2 * LANES>(p)); }
PRIMITIVE float to_float(Half h) { return _cvtsh_ss(h.bits); }
#else
template <class T> PRIMITIVE Vec<int> load_ints(const T* p) { Vec<T, LANES * sizeof(T)> v; memcpy(&v, p, sizeof v); return __builtin_convertvector(v, Vec<int>); }
template <class T> PRIMITIVE Vec<float> load_floats(const T* p) { return to_floats(load_ints(p)); }
// The exponent's bias grows by 112, and a subnormal half is its mantissa times 2^-24.
PRIMITIVE Vec<float> from_halves(Vec<int> h) { Vec<int> m = h & 0x7fff; return from_bits((Vec<int>)((Vec<unsigned>)(h >> 15) << 31) | (m < 0x400 ? bits_of(to_floats(m) * 0x1p-24f) : (m << 13) + (m < 0x7c00 ? splat(112 << 23) : splat(224 << 23)))); }
PRIMITIVE Vec<float> load_floats(const Half* p) { return from_halves(load_ints((const uint16_t*)p)); }
PRIMITIVE float to_float(Half h) { return from_halves(splat<int>(h.bits))[0]; }
#endif
PRIMITIVE Vec<float> load_floats(const float* p) { return load(p); }
PRIMITIVE void store_floats(float* p, Vec<float> v) { store(p, v); }
PRIMITIVE void store_floats(double* p, Vec<float> v) { union { Vec<float> whole; float lanes[LANES]; } u{v}; store(p, load_doubles(u.lanes)); store(p + DOUBLE_LANES, load_doubles(u.lanes + DOUBLE_LANES)); }
// The high 16 bits of floats, which round towards zero.
#if defined(AVX2)
#define WIDEN(v) (Vec<unsigned>)_mm256_cvtepu16_epi32((__m128i)v)
#else
#define WIDEN(v) __builtin_convertvector(v, Vec<unsigned>)
#endif
PRIMITIVE Vec<float> load_tops(const uint16_t* p) { Vec<uint16_t, VECTOR_BYTES / 2> v; memcpy(&v, p, sizeof v); return (Vec<float>)(WIDEN(v) << 16); }
PRIMITIVE void store_tops(uint16_t* p, Vec<float> v) { auto tops = __builtin_convertvector((Vec<unsigned>)v >> 16, Vec<uint16_t, VECTOR_BYTES / 2>); memcpy(p, &tops, sizeof tops); }

// Across lanes, by halves.
template <class T, int bytes, class Op> PRIMITIVE T fold(Vec<T, bytes> v, Op op) {
    if constexpr (bytes == 2 * sizeof(T)) return op(v[0], v[1]);
    else if constexpr (bytes == 16) { v = op(v, Vec<T, 16>{v[2], v[3], v[0], v[1]}); return op(v, Vec<T, 16>{v[1], v[0], v[3], v[2]})[0]; }
    else { union { Vec<T, bytes> whole; Vec<T, bytes / 2> half[2]; } u{v}; return fold<T, bytes / 2>(op(u.half[0], u.half[1]), op); }
}
PRIMITIVE float first_lane(Vec<float> v) { return v[0]; }
PRIMITIVE double sum_of(Vec<double> v) { return fold<double, VECTOR_BYTES>(v, [](auto a, auto b) { return a + b; }); }
PRIMITIVE float sum_of(Vec<float> v) { return fold<float, VECTOR_BYTES>(v, [](auto a, auto b) { return a + b; }); }
PRIMITIVE double min_of(Vec<double> v) { return fold<double, VECTOR_BYTES>(v, [](auto a, auto b) { return minimum(a, b); }); }
PRIMITIVE float min_of(Vec<float> v) { return fold<float, VECTOR_BYTES>(v, [](auto a, auto b) { return minimum(a, b); }); }
PRIMITIVE double max_of(Vec<double> v) { return fold<double, VECTOR_BYTES>(v, [](auto a, auto b) { return maximum(a, b); }); }
PRIMITIVE float max_of(Vec<float> v) { return fold<float, VECTOR_BYTES>(v, [](auto a, auto b) { return maximum(a, b); }); }

template <int bytes> PRIMITIVE Vec<int, 16> add_pieces(Vec<int, bytes> v) {
    if constexpr (bytes == 16) return v;
    else { union { Vec<int, bytes> whole; Vec<int, bytes / 2> half[2]; } u{v}; return add_pieces<bytes / 2>(u.half[0] + u.half[1]); }
}
PRIMITIVE Vec<int> zip_sum(Vec<int> a, Vec<int> b) { return zip_low(a, b) + zip_high(a, b); }
// The sum of each of four vectors.
PRIMITIVE void store_four_sums(float* p, Vec<int> a, Vec<int> b, Vec<int> c, Vec<int> d) { auto sums = __builtin_convertvector(add_pieces<VECTOR_BYTES>(zip_sum(zip_sum(a, c), zip_sum(b, d))), Vec<float, 16>); memcpy(p, &sums, 16); }

// Comparisons, as one bit a lane.
PRIMITIVE int highest_bit(uint64_t bits) { return 63 - __builtin_clzll(bits); }
#if defined(AVX512)
PRIMITIVE unsigned lanes_not_above(Vec<float> a, Vec<float> b) { return _mm512_cmp_ps_mask(a, b, _CMP_NGT_UQ); }
PRIMITIVE unsigned lanes_unequal(Vec<int> a, Vec<int> b) { return _mm512_cmpneq_epi32_mask((__m512i)a, (__m512i)b); }
#else
#if defined(AVX2)
PRIMITIVE unsigned lane_bits(Vec<int> mask) { return _mm256_movemask_ps((__m256)mask); }
#elif defined(SSE2)
PRIMITIVE unsigned lane_bits(Vec<int> mask) { return _mm_movemask_ps((__m128)mask); }
#elif defined(NEON)
PRIMITIVE unsigned lane_bits(Vec<int> mask) { return vaddvq_s32((int32x4_t)(mask & Vec<int>{1, 2, 4, 8})); }
#else
PRIMITIVE unsigned lane_bits(Vec<int> mask) { unsigned bits = 0; for (int i = 0; i < LANES; i++) bits |= (mask[i] & 1u) << i; return bits; }
#endif
PRIMITIVE unsigned lanes_not_above(Vec<float> a, Vec<float> b) { return lane_bits(a > b) ^ ((1u << LANES) - 1); }
PRIMITIVE unsigned lanes_unequal(Vec<int> a, Vec<int> b) { return lane_bits(a == b) ^ ((1u << LANES) - 1); }
#endif

// Byte dot products: each 32-bit lane multiplies four bytes of `x` by four signed bytes of `c`.
// Arm's instruction reads `x` as signed too. The others read it as unsigned, so its values need an offset.
#if defined(DOTPROD)
enum { BYTE_OFFSET = 0 };
typedef Vec<int16_t> BytePairs;
#else
enum { BYTE_OFFSET = 128 };
typedef Vec<uint16_t> BytePairs;
#endif
PRIMITIVE Vec<uint16_t> signed_high_bytes(Vec<uint16_t> v) { return (Vec<uint16_t>)((Vec<int16_t>)v >> 8); }
PRIMITIVE Vec<uint16_t> even_products(Vec<int> x, Vec<int> c) { return ((Vec<uint16_t>)x & 255) * signed_high_bytes((Vec<uint16_t>)c << 8); }
PRIMITIVE Vec<uint16_t> odd_products(Vec<int> x, Vec<int> c) { return ((Vec<uint16_t>)x >> 8) * signed_high_bytes((Vec<uint16_t>)c); }
#if defined(AVX2)
PRIMITIVE Vec<int> lane_totals(Vec<uint16_t> pairs) { return (Vec<int>)_mm256_madd_epi16((__m256i)pairs, _mm256_set1_epi16(1)); }
#else
PRIMITIVE Vec<int> lane_totals(Vec<uint16_t> pairs) { return ((Vec<int>)((Vec<unsigned>)pairs << 16) >> 16) + ((Vec<int>)pairs >> 16); }
#endif
// VNNI and Arm sum in 32 bits. Elsewhere a lane holds two 16-bit sums, one for each pair of bytes, which wrap.
#if defined(AVX512) || defined(DOTPROD) || defined(PORTABLE512)
enum { SHORT_BYTE_SUMS = 0 };
typedef Vec<int> ByteSums;
#if defined(DOTPROD)
PRIMITIVE ByteSums add_products(ByteSums sums, Vec<int> x, Vec<int> c) { return vdotq_s32(sums, (int8x16_t)c, (int8x16_t)x); }
#elif defined(PORTABLE512)
PRIMITIVE ByteSums add_products(ByteSums sums, Vec<int> x, Vec<int> c) { return sums + lane_totals(even_products(x, c)) + lane_totals(odd_products(x, c)); }
#else
PRIMITIVE ByteSums add_products(ByteSums sums, Vec<int> x, Vec<int> c) { return (ByteSums)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)x, (__m512i)c); }
#endif
// Wide sums carry the totals through a run, so that these hold no registers of their own.
PRIMITIVE ByteSums open_run(Vec<int> totals, const int* bias) { return totals + load(bias); }
PRIMITIVE Vec<int> close_run(Vec<int>, ByteSums sums) { return sums; }
#else
enum { SHORT_BYTE_SUMS = 1 };
typedef Vec<uint16_t> ByteSums;
#if defined(AVX2)
PRIMITIVE ByteSums add_products(ByteSums sums, Vec<int> x, Vec<int> c) { return sums + (ByteSums)_mm256_maddubs_epi16((__m256i)x, (__m256i)c); }
#else
PRIMITIVE ByteSums add_products(ByteSums sums, Vec<int> x, Vec<int> c) { return sums + even_products(x, c) + odd_products(x, c); }
#endif
PRIMITIVE ByteSums open_run(Vec<int>, const int* bias) { return (ByteSums)load(bias); }
PRIMITIVE Vec<int> close_run(Vec<int> totals, ByteSums sums) { return totals + lane_totals(sums); }
#endif
PRIMITIVE void store_sums(int* p, ByteSums sums) { store(p, (Vec<int>)sums); }
// A word from the low bytes of four, the first lowest.
PRIMITIVE Vec<int> pack_bytes(Vec<int> a, Vec<int> b, Vec<int> c, Vec<int> d) { return (Vec<int>)((Vec<unsigned>)((a & 255) | (b & 255) << 8 | (c & 255) << 16) | (Vec<unsigned>)d << 24); }

// Short dot products: each 32-bit lane multiplies two signed 16-bit values of `x` by two of `c`.
#if defined(AVX512)
PRIMITIVE Vec<int> add_short_products(Vec<int> sums, Vec<int> x, Vec<int> c) { return (Vec<int>)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)x, (__m512i)c); }
#elif defined(AVX2)
PRIMITIVE Vec<int> add_short_products(Vec<int> sums, Vec<int> x, Vec<int> c) { return sums + (Vec<int>)_mm256_madd_epi16((__m256i)x, (__m256i)c); }
#elif defined(SSE2)
PRIMITIVE Vec<int> add_short_products(Vec<int> sums, Vec<int> x, Vec<int> c) { return sums + (Vec<int>)_mm_madd_epi16((__m128i)x, (__m128i)c); }
#elif defined(NEON)
PRIMITIVE Vec<int> add_short_products(Vec<int> sums, Vec<int> x, Vec<int> c) { return sums + (Vec<int>)vpaddq_s32(vmull_s16(vget_low_s16((int16x8_t)x), vget_low_s16((int16x8_t)c)), vmull_high_s16((int16x8_t)x, (int16x8_t)c)); }
#else
PRIMITIVE Vec<int> low_shorts(Vec<int> v) { return (Vec<int>)((Vec<unsigned>)v << 16) >> 16; }
PRIMITIVE Vec<int> add_short_products(Vec<int> sums, Vec<int> x, Vec<int> c) { return sums + low_shorts(x) * low_shorts(c) + (x >> 16) * (c >> 16); }
#endif
PRIMITIVE Vec<int> pack_shorts(Vec<int> low, Vec<int> high) { return (low & 65535) | (Vec<int>)((Vec<unsigned>)high << 16); }
// The even or the odd bytes, read as `add_products` reads `x`, as shorts.
PRIMITIVE Vec<int> widen_bytes(Vec<int> words, int odd) { return (Vec<int>)(odd ? (BytePairs)words >> 8 : BYTE_OFFSET != 0 ? (BytePairs)words & 255 : (BytePairs)((Vec<uint16_t>)words << 8) >> 8); }
