// The compiler's vector of `lanes` floats, which has the arithmetic and comparison operators already.

using Real = float __attribute__((vector_size(lanes * sizeof(float))));
using Integers = int __attribute__((vector_size(lanes * sizeof(float))));
using Words = unsigned __attribute__((vector_size(lanes * sizeof(float))));

struct __attribute__((packed, may_alias)) Unaligned {
  Real value;
};

VISOR_FORMULA Real load(const float* from) { return reinterpret_cast<const Unaligned*>(from)->value; }
VISOR_FORMULA void store(float* to, Real x) { reinterpret_cast<Unaligned*>(to)->value = x; }
VISOR_FORMULA Real convert_to_real(Integers k) { return __builtin_convertvector(k, Real); }
VISOR_FORMULA Real select(Integers condition, Real yes, Real no) { return condition ? yes : no; }

/// Keeps g++ from loading x again for each multiplication.
VISOR_FORMULA Real in_register(Real x) {
#ifdef __x86_64__
  asm("" : "+v"(x));
#endif
  return x;
}

/// a[first], b[first], a[first + 1], b[first + 1], ...
template <int first, int... lane>
VISOR_FORMULA Real interleave(Real a, Real b, std::integer_sequence<int, lane...> /*lanes*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, (first + lane / 2 + lane % 2 * lanes)...);
#else
  return __builtin_shuffle(a, b, Integers{(first + lane / 2 + lane % 2 * lanes)...});
#endif
}
