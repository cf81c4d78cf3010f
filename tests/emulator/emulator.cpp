// The emulator's scheduler and memory. Each thread runs until it has to wait, in an order that is reversed from block
// to block, so a missing barrier gives a wrong answer every time.
#include "cuda_runtime.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>
#include <ucontext.h>

__thread uint3 threadIdx, blockIdx, blockDim, gridDim;
int emulator::gpus = 1;
std::atomic<unsigned> emulator::contexts;
__thread int emulator::current_gpu;
thread_local uint4 hd_shared_memory[cudaDevAttrMaxSharedMemoryPerBlockOptin / sizeof(uint4)];

namespace {

constexpr unsigned most_threads = 1024, plain_shared_bytes = 48 * 1024;
constexpr size_t stack_bytes = 1 << 20, memory_bytes = size_t(1) << 33;
constexpr int poison = 0x7b;

enum class state { ready, at_warp, at_block, finished };

struct fiber {
  void *resume[5];
  bool started;
  state now;
  unsigned mask, value, from;
  emulator::votes result;
};

// One launch runs at a time.
struct machine {
  std::mutex lock;
  std::map<const char *, size_t> allocations;
  std::map<const void *, size_t> allowed_shared;
  fiber fibers[most_threads];
  void *scheduler[5];
  void (*thread)(const void *);
  const void *context;
  unsigned long blocks_run, sleeps;
};

// Never destroyed, as exit handlers may still free memory.
machine &device = *new machine();

[[noreturn]] void fail(const char *what) {
  fprintf(stderr, "emulated CUDA: %s, in block %u\n", what, blockIdx.x);
  abort();
}

// swapcontext would make a system call at every switch.
// NOLINTBEGIN(clang-diagnostic-unknown-attributes): only gcc builds the emulator.
__attribute__((noipa)) void jump(void **to) { __builtin_longjmp(to, 1); }
__attribute__((noipa)) void switch_to(void **from, void **to) {
  if (!__builtin_setjmp(from)) jump(to);
}

void pause(state now) {
  fiber &self = device.fibers[threadIdx.x];
  self.now = now;
  switch_to(self.resume, device.scheduler);
}

void run_threads() {
  for (;;) {
    device.thread(device.context);
    pause(state::finished);
  }
}

__attribute__((noipa)) void start(fiber &first) {
  static ucontext_t context;
  first.started = true;
  getcontext(&context);
  context.uc_stack = {malloc(stack_bytes), 0, stack_bytes};
  makecontext(&context, run_threads, 0);
  if (!__builtin_setjmp(device.scheduler)) setcontext(&context);
}

// Releases the lanes that wait with the mask of `lane`, if all that it names have come or finished.
bool release_lanes(fiber *warp, unsigned lanes, unsigned lane) {
  const unsigned mask = warp[lane].mask;
  unsigned ballot = 0;
  if (!(mask >> lane & 1)) fail("a lane is not in its own mask");
  if (lanes < 32 && mask >> lanes) fail("a mask names lanes beyond the block");
  for (unsigned other = 0; other < lanes; other++) {
    if (!(mask >> other & 1) || warp[other].now == state::finished) continue;
    if (warp[other].now != state::at_warp || warp[other].mask != mask) return false;
    ballot |= unsigned(warp[other].value != 0) << other;
  }
  for (unsigned other = 0; other < lanes; other++) {
    if (!(mask >> other & 1) || warp[other].now == state::finished) continue;
    if (!(mask >> warp[other].from & 1)) fail("a shuffle reads a lane outside its mask");
    warp[other].result = {warp[warp[other].from].value, ballot};
    warp[other].now = state::ready;
  }
  return true;
}

// Runs a warp until all its lanes have finished or wait for the block.
void run_warp(unsigned first, bool backwards) {
  fiber *const warp = device.fibers + first;
  const unsigned lanes = min(32U, blockDim.x - first);
  for (bool again = true; again;) {
    for (unsigned turn = 0; turn < lanes; turn++) {
      const unsigned lane = backwards ? lanes - 1 - turn : turn;
      if (warp[lane].now != state::ready) continue;
      threadIdx = {first + lane, 0, 0};
      if (warp[lane].started)
        switch_to(device.scheduler, warp[lane].resume);
      else
        start(warp[lane]);
    }
    again = false;
    for (unsigned lane = 0; lane < lanes; lane++)
      if (warp[lane].now == state::at_warp && release_lanes(warp, lanes, lane)) again = true;
  }
}

void run_block() {
  const bool backwards = device.blocks_run++ % 2;
  const unsigned threads = blockDim.x, warps = (threads + 31) / 32;
  for (unsigned thread = 0; thread < threads; thread++) device.fibers[thread].now = state::ready;
  for (bool waiting = true; waiting;) {
    for (unsigned turn = 0; turn < warps; turn++) run_warp(32 * (backwards ? warps - 1 - turn : turn), backwards);
    unsigned votes = 0;
    waiting = false;
    for (unsigned thread = 0; thread < threads; thread++) {
      if (device.fibers[thread].now == state::at_warp) fail("lanes wait for others that are at a different barrier");
      if (device.fibers[thread].now == state::at_block) votes += device.fibers[thread].value;
    }
    for (unsigned thread = 0; thread < threads; thread++) {
      if (device.fibers[thread].now == state::finished) continue;
      device.fibers[thread].now = state::ready;
      device.fibers[thread].result.ballot = votes;
      waiting = true;
    }
  }
}

} // namespace

emulator::votes emulator::meet_warp(unsigned mask, unsigned value, unsigned from) {
  fiber &self = device.fibers[threadIdx.x];
  self.mask = mask;
  self.value = value;
  self.from = from;
  pause(state::at_warp);
  return self.result;
}

int emulator::meet_block(bool vote) {
  fiber &self = device.fibers[threadIdx.x];
  self.value = vote;
  pause(state::at_block);
  return (int)self.result.ballot;
}

// Earlier blocks have finished, so a wait for one of them that lasts will never end. A long sleep waits for the host.
void __nanosleep(unsigned nanoseconds) {
  if (nanoseconds >= 1000) std::this_thread::sleep_for(std::chrono::nanoseconds(nanoseconds));
  if (++device.sleeps > 1UL << 28) fail("a block waits for one that has finished");
}

cudaError_t emulator::launch(const cudaLaunchConfig_t &config, const void *kernel, void (*thread)(const void *),
                             const void *context) {
  const std::lock_guard<std::mutex> alone(device.lock);
  const uint3 grid = config.gridDim, block = config.blockDim;
  if (block.x < 1 || block.x > most_threads || block.y * block.z != 1 || grid.x < 1 || grid.x > INT32_MAX ||
      grid.y < 1 || grid.y > 65535 || grid.z != 1 ||
      config.dynamicSmemBytes > max<size_t>(plain_shared_bytes, device.allowed_shared[kernel]))
    return cudaErrorInvalidConfiguration;
  device.thread = thread;
  device.context = context;
  device.sleeps = 0;
  gridDim = grid;
  blockDim = block;
  for (unsigned y = 0; y < grid.y; y++)
    for (unsigned x = 0; x < grid.x; x++) {
      blockIdx = {x, y, 0};
      memset(hd_shared_memory, poison, config.dynamicSmemBytes);
      run_block();
    }
  return cudaSuccess;
}

cudaError_t emulator::allow_shared(const void *kernel, int bytes) {
  const std::lock_guard<std::mutex> alone(device.lock);
  if (bytes > cudaDevAttrMaxSharedMemoryPerBlockOptin) return cudaErrorInvalidConfiguration;
  device.allowed_shared[kernel] = bytes;
  return cudaSuccess;
}

cudaError_t emulator::allocate(void **memory, size_t bytes) {
  if (bytes > memory_bytes || posix_memalign(memory, 256, bytes)) return cudaErrorMemoryAllocation;
  memset(*memory, poison, bytes);
  contexts |= 1U << current_gpu;
  const std::lock_guard<std::mutex> alone(device.lock);
  device.allocations[static_cast<char *>(*memory)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
  const std::lock_guard<std::mutex> alone(device.lock);
  device.allocations.erase(static_cast<char *>(memory));
  free(memory);
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *p) {
  const std::lock_guard<std::mutex> alone(device.lock);
  auto holder = device.allocations.upper_bound(static_cast<const char *>(p));
  const bool inside = holder != device.allocations.begin() && (--holder, p <= holder->first + holder->second);
  *attributes = {inside ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered, 0};
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int ordinal) {
  emulator::current_gpu = ordinal;
  emulator::contexts |= 1U << ordinal;
  return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long, void *) {
  if (strcmp(name, "cuDevicePrimaryCtxGetState") != 0) fail("an unknown function of the driver");
  *function = reinterpret_cast<void *>(+[](int ordinal, unsigned *, int *active) {
    *active = (int)(emulator::contexts >> ordinal & 1);
    return 0;
  });
  return cudaSuccess;
}

struct emulated_event {
  std::chrono::steady_clock::time_point recorded;
};

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) { return emulator::give(event, new emulated_event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  return emulator::give(&event->recorded, std::chrono::steady_clock::now());
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return emulator::give(milliseconds,
                        std::chrono::duration<float, std::milli>(end->recorded - start->recorded).count());
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}
// NOLINTEND(clang-diagnostic-unknown-attributes)
