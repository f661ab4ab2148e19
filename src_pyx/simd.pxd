# Cython's view of simd.h.

from libc.stdint cimport int8_t, int16_t, uint8_t, uint16_t


cdef extern from "simd.h" nogil:
    enum:
        VECTOR_BYTES
        LANES
        DOUBLE_LANES
        SHORT_BYTE_SUMS
        BYTE_OFFSET

    cdef cppclass Vec[T]:
        Vec[T] operator+(Vec[T])
        Vec[T] operator-(Vec[T])
        Vec[T] operator*(Vec[T])
        Vec[T] operator/(Vec[T])
        Vec[T] operator&(Vec[T])

    cdef cppclass ByteSums:
        ByteSums operator-()

    ctypedef struct Half:
        pass

    ctypedef struct FloatMode:
        pass

    FloatMode enter_default_mode()
    void restore_mode(FloatMode mode)

    Vec[int] load(const int* source)
    Vec[float] load(const float* source)
    Vec[double] load(const double* source)
    Vec[double] load_doubles(const float* source)
    Vec[double] load_doubles(const double* source)
    Vec[float] load_floats(const float* source)
    Vec[float] load_floats(const Half* source)
    Vec[float] load_floats(const int8_t* source)
    Vec[float] load_floats(const uint8_t* source)
    Vec[float] load_floats(const int16_t* source)
    Vec[float] load_floats(const uint16_t* source)
    void store_floats(float* target, Vec[float] values)
    void store_floats(double* target, Vec[float] values)
    float to_float(Half value)
    Vec[float] narrow(Vec[double] low, Vec[double] high)
    Vec[float] load_tops(const unsigned short* source)
    void store_tops(unsigned short* target, Vec[float] values)
    Vec[T] load_up_to[T](const T* source, Py_ssize_t count)
    void store[T](T* target, Vec[T] values)
    Vec[T] splat[T](T value)
    Vec[double] lane_numbers()
    Vec[T] gather[T](const T* source, Py_ssize_t stride)
    Vec[T] load_even[T](const T* source)
    Vec[T] load_odd[T](const T* source)
    Vec[T] load_pieces[T](const T* source, Py_ssize_t stride)
    Vec[float] zip_low(Vec[float] a, Vec[float] b)
    Vec[double] zip_low(Vec[double] a, Vec[double] b)
    Vec[float] zip_high(Vec[float] a, Vec[float] b)
    Vec[double] zip_high(Vec[double] a, Vec[double] b)
    Vec[float] look_up(const float* table, const int* indices)

    Vec[int] minimum(Vec[int] a, Vec[int] b)
    Vec[float] minimum(Vec[float] a, Vec[float] b)
    Vec[double] minimum(Vec[double] a, Vec[double] b)
    Vec[int] maximum(Vec[int] a, Vec[int] b)
    Vec[float] maximum(Vec[float] a, Vec[float] b)
    Vec[double] maximum(Vec[double] a, Vec[double] b)
    float smaller "minimum<float>"(float a, float b)
    double smaller_double "minimum<double>"(double a, double b)
    float larger "maximum<float>"(float a, float b)
    Vec[int] where_less(Vec[int] a, Vec[int] b, Vec[int] yes, Vec[int] no)
    Vec[int] where_less(Vec[float] a, Vec[float] b, Vec[int] yes, Vec[int] no)
    Vec[float] where_less(Vec[float] a, Vec[float] b, Vec[float] yes, Vec[float] no)
    Vec[double] where_less(Vec[double] a, Vec[double] b, Vec[double] yes, Vec[double] no)
    Vec[float] where_bit(Vec[int] words, int bit, Vec[float] yes, Vec[float] no)
    Vec[float] square_root(Vec[float] values)
    Vec[double] square_root(Vec[double] values)
    Vec[int] bits_of(Vec[float] values)
    Vec[float] from_bits(Vec[int] bits)
    Vec[float] magnitude(Vec[float] values)
    Vec[double] magnitude(Vec[double] values)
    Vec[float] rough_geometric_mean(Vec[float] a, Vec[float] b)
    Vec[float] to_floats(Vec[int] values)

    float first_lane(Vec[float] values)
    double sum_of(Vec[double] values)
    float sum_of(Vec[float] values)
    double min_of(Vec[double] values)
    float min_of(Vec[float] values)
    double max_of(Vec[double] values)
    float max_of(Vec[float] values)
    void store_four_sums(float* target, Vec[int] a, Vec[int] b, Vec[int] c, Vec[int] d)

    unsigned lanes_not_above(Vec[float] a, Vec[float] b)
    unsigned lanes_unequal(Vec[int] a, Vec[int] b)

    ByteSums add_products(ByteSums sums, Vec[int] x, Vec[int] c)
    ByteSums open_run(Vec[int] totals, const int* bias)
    Vec[int] close_run(Vec[int] totals, ByteSums sums)
    ByteSums no_sums "ByteSums"()
    void store_sums(int* target, ByteSums sums)
    Vec[int] pack_bytes(Vec[int] a, Vec[int] b, Vec[int] c, Vec[int] d)

    Vec[int] add_short_products(Vec[int] sums, Vec[int] x, Vec[int] c)
    Vec[int] pack_shorts(Vec[int] low, Vec[int] high)
    Vec[int] widen_bytes(Vec[int] words, int odd)

    int lowest_bit "__builtin_ctzll"(unsigned long long bits)
    int highest_bit(unsigned long long bits)
    int bit_count "__builtin_popcountll"(unsigned long long bits)
    void prefetch "__builtin_prefetch"(const void* address)
