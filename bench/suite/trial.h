// The suite: plain kernels, each written as a user would, beside a competent OpenMP or CUDA peer.
//
//   CASE(scale) {
//     const int64_t n = t.pick(1000, 1000000); // the small size and the large one
//     OUT(Vec, y, 0, 1, n);                    // the handle y_, and the pointer y, of random numbers in [0, 1)
//     IN(Vec, x, 0, 1, n);
//     AGAINST(scale, y_, x_) SIMD_1D(i, 0, n, { y[i] = 2 * x[i]; });
//   }
//
// Heddle and the peer work on the same memory, so that placement and alignment favour neither.
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "best.h"
#include "heddle.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <vector>

#include "suite_loops.h"

#ifdef __CUDACC__
#include "cublas.cuh"
#define ON_EITHER static inline __host__ __device__
#else
#define ON_EITHER static inline
#endif

extern "C" {
extern hd_queue *queue;
void insist_ok(hd_status status);
}

// A number in [0, 1) that depends only on its arguments.
ON_EITHER double uniform(uint64_t seed, uint64_t i) {
  uint64_t z = (i + (seed << 40)) * 0x9E3779B97F4A7C15U;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
  return static_cast<double>((z ^ z >> 27) * 0x94D049BB133111EBU >> 11) * 0x1p-53;
}

// A size that the spec learns only at run time is kept from the peer's compiler too.
static inline int64_t unknown(int64_t n) {
  volatile int64_t hidden = n;
  return hidden;
}

// Between any sides. It waits.
void copy(void *to, const void *from, size_t bytes);

// One row: its arrays, its check and its race.
class Trial {
public:
  double tolerance = 1e-9;          // of |difference| / (1 + |the peer's value|)
  double may_differ = 0;            // the share of elements that rounding may send another way
  bool fresh = false;               // whether the outputs are filled again before every call
  double got[8] = {}, want[8] = {}; // scalar results: Heddle's and the peer's

  explicit Trial(bool is_large) : large(is_large) {}

  Trial(const Trial &) = delete;
  Trial &operator=(const Trial &) = delete;
  ~Trial();

  int64_t pick(int64_t small_size, int64_t large_size) const { return large ? large_size : small_size; }

  // For a whole program: names its peer, and sets its target against one loop at a time, by device and size.
  struct Targets {
    double small_size, large_size;
  };

  void versus(bool by_hand, Targets on_cpu, Targets on_gpu);

  // An empty handle, and memory for a peer, that last until the row ends.
  template <class Array> Array *handle() {
    const auto array = std::shared_ptr<Array>(new Array(), [](Array *a) {
      hd_array_destroy(&a->base);
      delete a;
    });
    handles.push_back(array);
    return array.get();
  }

  void *temporary(size_t bytes);

  // Fills an array with random numbers. An output is checked too.
  template <class T> T *adopt(T *data, int64_t count, bool is_output, double low, double high) {
    const Element whole = sizeof(T) == 1 ? ELEMENT_U8 : ELEMENT_I32, real = sizeof(T) == 4 ? ELEMENT_F32 : ELEMENT_F64;
    const Element element = std::is_integral_v<T> ? whole : real;
    add({{data, count, element}, ++seeds, low, high}, is_output);
    return data;
  }

  // Runs Heddle's side when that is due, and is true each time that the peer should run once.
  bool turn(const std::function<hd_status()> &heddle);

private:
  struct Filled {
    Span span;
    uint64_t seed;
    double low, high;
  };
  enum class Stage { FIRST, CHECKING, LEADING_IN, TIMED };

  void add(const Filled &array, bool is_output);
  void refill();
  void save_outputs();
  void check_outputs();
  bool time_heddle(const std::function<hd_status()> &heddle);

  bool large;
  const char *peer = "by hand";
  Stage stage = Stage::FIRST;
  uint64_t seeds = 0;
  int64_t peer_calls_left = 0;
  std::vector<Filled> outputs;
  std::vector<void *> saved, temporaries;
  std::vector<std::shared_ptr<void>> handles;
};

#define CREATE(Type, handle, ...)                                                                                      \
  insist_ok(BY_DEVICE(Type##_create_uninit(handle, ##__VA_ARGS__), Type##_create_device(queue, handle, ##__VA_ARGS__)))
#define ADOPTED(Type, handle, is_output, low, high)                                                                    \
  t.adopt(Type##_device_view(queue, handle, HD_READ_WRITE).data, Type##_size(handle), is_output, low, high)
#define SUITE_ARRAY(is_output, Type, name, low, high, ...)                                                             \
  Type *const name##_ = t.handle<Type>();                                                                              \
  CREATE(Type, name##_, ##__VA_ARGS__);                                                                                \
  [[maybe_unused]] Type##_value *__restrict const name = ADOPTED(Type, name##_, is_output, low, high)
#define IN(...) SUITE_ARRAY(false, __VA_ARGS__)
#define OUT(...) SUITE_ARRAY(true, __VA_ARGS__)

// An array of other elements, which the peer sees as an array of their parts.
#define PARTS(is_output, Part, Type, name, low, high, ...)                                                             \
  Type *const name##_ = t.handle<Type>();                                                                              \
  CREATE(Type, name##_, ##__VA_ARGS__);                                                                                \
  Part *__restrict const name =                                                                                        \
      t.adopt(reinterpret_cast<Part *>(Type##_device_view(queue, name##_, HD_READ_WRITE).data),                        \
              Type##_size(name##_) * static_cast<int64_t>(sizeof(Type##_value) / sizeof(Part)), is_output, low, high)

// An array of arrays, and the pointer to a new inner one.
#define NESTED(Type, name, n)                                                                                          \
  Type *const name##_ = t.handle<Type>();                                                                              \
  insist_ok(Type##_create(name##_, n));                                                                                \
  auto *const name = Type##_host_view(name##_, HD_READ_WRITE).data
#define INNER_ARRAY(Type, outer, k, n, is_output)                                                                      \
  (CREATE(Type, &outer[k], n), ADOPTED(Type, &outer[k], is_output, 0, 1))

#define AGAINST(kernel, ...)                                                                                           \
  for (const std::function<hd_status()> call = [=] { return kernel(queue, __VA_ARGS__); }; t.turn(call);)

enum Condition { ALWAYS, SMALL_ONLY, NEEDS_BLAS };

bool enrol(const char *name, void (*run)(Trial &), Condition condition);

#define CASE(name) CASE_WITH(name, ALWAYS)
#define CASE_WITH(name, condition)                                                                                     \
  void case_##name(Trial &t);                                                                                          \
  static const bool enrolled_##name = enrol(#name, case_##name, condition);                                            \
  void case_##name(Trial &t)

// The two rows of a whole program, from race_NAME(t, by_hand).
#define BOTH_WAYS(name)                                                                                                \
  CASE(name) { race_##name(t, false); }                                                                                \
  CASE(name##_vs_hand) { race_##name(t, true); }

#endif
