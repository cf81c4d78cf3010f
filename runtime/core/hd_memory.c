/* Host memory, aligned to 64 bytes, and the debug device, which is a second helping of it. */
#include "hd_internal.h"

#include "hd_threads.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  PAGE = 4096,
  HUGE_PAGE = 2 << 20,
  LARGE = 2 * HUGE_PAGE, /* from here on, a block is mapped pages */
  /* Large blocks start at different distances from a huge page, or equal subscripts would share a cache set. */
  STAGGER = PAGE + 5 * HD_ALIGNMENT,
  STAGGER_STEPS = 16
};

static size_t round_up(size_t bytes, size_t multiple) { return (bytes + multiple - 1) / multiple * multiple; }

static char *map_large(size_t bytes) {
  static unsigned mapped_so_far;
  const size_t stagger = (size_t)(__atomic_fetch_add(&mapped_so_far, 1, __ATOMIC_RELAXED) % STAGGER_STEPS) * STAGGER;
  const size_t length = round_up(stagger + bytes, (size_t)sysconf(_SC_PAGESIZE));
  char *mapping = mmap(NULL, length + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return NULL;
  const size_t skipped = -(uintptr_t)mapping % HUGE_PAGE;
  char *start = mapping + skipped;
  if (skipped) munmap(mapping, skipped);
  munmap(start + length, HUGE_PAGE - skipped);
#ifdef MADV_HUGEPAGE
  madvise(start, length, MADV_HUGEPAGE);
#endif
  return start + stagger;
}

/* A page lands near the thread that touches it first, so deal the pages out as a kernel deals its outer loop. */
static void touch_pages(void *context, int thread, int threads) {
  const hd_block *block = context;
  const int64_t pages = (int64_t)((block->bytes + PAGE - 1) / PAGE), end = hd_share_start(pages, thread + 1, threads);
  for (int64_t page = hd_share_start(pages, thread, threads); page < end; page++) block->memory[page * PAGE] = 0;
}

hd_status hd_host_allocate(hd_block *block, size_t bytes, bool zero) {
  char *memory = NULL;
  if (bytes < LARGE) {
    void *small = NULL;
    if (posix_memalign(&small, HD_ALIGNMENT, bytes ? bytes : 1) == 0) memory = small;
    if (memory && zero) memset(memory, 0, bytes);
  } else if (bytes <= SIZE_MAX / 2) {
    memory = map_large(bytes);
    if (memory && zero) hd_parallel(touch_pages, &(hd_block){memory, bytes});
  }
  if (!memory) return hd_fail(HD_ERR_MEMORY, "cannot allocate %zu bytes on the host", bytes);
  *block = (hd_block){memory, bytes};
  return HD_OK;
}

void hd_host_release(hd_block *block) {
  if (block->bytes < LARGE) {
    free(block->memory);
  } else {
    const size_t stagger = (uintptr_t)block->memory % HUGE_PAGE;
    munmap(block->memory - stagger, stagger + block->bytes);
  }
  *block = (hd_block){0};
}

static hd_status debug_allocate(const hd_lane *lane, hd_block *block, size_t bytes) {
  (void)lane;
  if (hd_host_allocate(block, bytes, false) == HD_OK) return HD_OK;
  return hd_fail(HD_ERR_MEMORY, "cannot allocate %zu bytes on the debug device", bytes);
}

static void debug_release(const hd_lane *lane, hd_block *block) {
  (void)lane;
  hd_host_release(block);
}

static hd_status debug_move(const hd_lane *lane, void *to, const void *from, size_t bytes, hd_direction direction) {
  (void)lane, (void)direction;
  memmove(to, from, bytes);
  return HD_OK;
}

static hd_status debug_copy(const hd_lane *lane, const hd_copy *copy) {
  (void)lane;
  hd_host_copy(copy);
  return HD_OK;
}

const hd_device *hd_debug_device(void) {
  static const hd_device device = {.name = "debug",
                                   .poisons = true,
                                   .allocate = debug_allocate,
                                   .release = debug_release,
                                   .move = debug_move,
                                   .copy = debug_copy,
                                   .fill = debug_copy};
  return &device;
}
