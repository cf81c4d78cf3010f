// Runs the suite's cases as rows of the benchmark. A case's outputs are checked after one call of each side.
#include "trial.h"

#include "elements.h"

extern "C" {
#include "row.h"
}

namespace {

constexpr int FRESH_ROUNDS = 7;

struct Case {
  const char *name;
  void (*run)(Trial &);
  Condition condition;
};

std::vector<Case> &cases() {
  static std::vector<Case> all;
  return all;
}

size_t bytes_of(Span span) {
  const auto count = static_cast<size_t>(span.count);
  if (span.element == ELEMENT_U8) return count;
  return count * (span.element == ELEMENT_F64 ? 8 : 4);
}

// The cases that lack their library are named first, and are in no mean.
void run_cases(bool large, bool with_mean) {
  const char *const size = large ? "large" : "small", *const missing = UNLESS_LINKED(blas_gemm, BLAS_PEER);
  std::vector<Case> ready;
  for (const Case &each : cases()) {
    Row row = {each.name, size};
    row.missing = missing;
    if (each.condition == NEEDS_BLAS && missing)
      row_begin(row);
    else if (each.condition != SMALL_ONLY || !large)
      ready.push_back(each);
  }
  mean_begin();
  for (const Case &each : ready) {
    if (!row_begin({each.name, size, {Goal::GOAL_RATIO, 0.8}})) continue;
    Trial trial(large);
    each.run(trial);
    row_end();
  }
  if (with_mean) mean_end(text("%zu kernels, %s", ready.size(), size), {Goal::GOAL_RATIO, BY_DEVICE(1.2, 1.1)});
}

} // namespace

// Not local to the file, where nvcc would refuse its lambda.
int32_t count_differences(Span wanted, const void *got, double tolerance, int32_t *counter) {
  int32_t count = 0;
  copy(counter, &count, sizeof count);
  FOR_1D(i, 0, wanted.count, {
    const double want = element_at(wanted.data, wanted.element, i);
    if (!(fabs(element_at(got, wanted.element, i) - want) <= tolerance * (1 + fabs(want)))) {
      ATOMIC_ADD(*counter, 1);
    }
  });
  copy(&count, counter, sizeof count);
  return count;
}

extern "C" void suite_rows(void) {
  run_cases(false, true);
  run_cases(true, true);
}

extern "C" void fields_rows(void) { suite_rows(); }

extern "C" void programs_rows(void) {
  run_cases(false, false);
  run_cases(true, false);
}

bool enrol(const char *name, void (*run)(Trial &), Condition condition) {
  cases().push_back({name, run, condition});
  return true;
}

void copy(void *to, const void *from, size_t bytes) {
  device_copy(to, from, bytes);
  insist_ok(hd_queue_wait(queue));
}

Trial::~Trial() {
  for (void *memory : temporaries) device_release(memory);
}

void *Trial::temporary(size_t bytes) { return temporaries.emplace_back(device_allocate(bytes, true)); }

void Trial::versus(bool by_hand, Targets on_cpu, Targets on_gpu) {
  const Targets targets = ON_GPU ? on_gpu : on_cpu;
  peer = by_hand ? "by hand" : "one loop at a time";
  row_set_goal(by_hand ? Goal{} : Goal{Goal::GOAL_RATIO, large ? targets.large_size : targets.small_size});
}

void Trial::add(const Filled &array, bool is_output) {
  device_fill(array.span, array.seed, array.low, array.high);
  if (is_output) outputs.push_back(array);
}

void Trial::refill() {
  for (const Filled &output : outputs) device_fill(output.span, output.seed, output.low, output.high);
}

void Trial::save_outputs() {
  for (const Filled &output : outputs) {
    saved.push_back(temporary(bytes_of(output.span)));
    copy(saved.back(), output.span.data, bytes_of(output.span));
  }
}

void Trial::check_outputs() {
  auto *const counter = static_cast<int32_t *>(temporary(sizeof(int32_t)));
  for (size_t k = 0; k < outputs.size(); k++) {
    const Span span = outputs[k].span;
    const int32_t count = count_differences(span, saved[k], tolerance, counter);
    if (count > may_differ * static_cast<double>(span.count)) row_fail(text("%d elements differ", count));
  }
  for (size_t k = 0; k < std::size(got); k++) check_number(got[k], want[k], tolerance * (1 + fabs(want[k])));
}

// Heddle's lap of the next round, if there is one.
bool Trial::time_heddle(const std::function<hd_status()> &heddle) {
  if (!next_round()) return false;
  if (fresh) refill();
  if (!fresh && lap_needs_lead_in()) expect_ok(heddle());
  for (int64_t calls = lap_start("Heddle"); calls > 0; calls--) expect_ok(heddle());
  lap_stop();
  return true;
}

bool Trial::turn(const std::function<hd_status()> &heddle) {
  if (stage == Stage::FIRST) {
    if (fresh) race_begin(0, FRESH_ROUNDS);
    expect_ok(heddle());
    while (!with_peers && time_heddle(heddle)) continue;
    if (!with_peers) return false;
    save_outputs();
    refill();
    stage = Stage::CHECKING;
    return true;
  }
  if (stage == Stage::TIMED && --peer_calls_left > 0) return true;
  if (stage != Stage::LEADING_IN) {
    stage == Stage::CHECKING ? check_outputs() : lap_stop();
    if (!time_heddle(heddle)) return false;
    if (fresh) refill();
    stage = Stage::LEADING_IN;
    if (!fresh && lap_needs_lead_in()) return true;
  }
  stage = Stage::TIMED;
  peer_calls_left = lap_start(peer);
  return true;
}
