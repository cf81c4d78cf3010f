/* DLPack import and export. The structs restate DLPack's binary interface, which the tests compare with dlpack.h. */
#include "hd_internal.h"

#include "hd_dlpack.h"

#include <stdlib.h>
#include <string.h>

enum { DEVICE_CPU = 1, DEVICE_CUDA = 2, DEVICE_CUDA_HOST = 3, DEVICE_EXTENSION = 12, DEVICE_CUDA_MANAGED = 13 };
enum { FLAG_READ_ONLY = 1 };

typedef struct tensor {
  void *data;
  int32_t device_type, device_id;
  int32_t rank;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} tensor;

typedef struct __attribute__((may_alias)) managed {
  tensor tensor;
  void *context;
  void (*deleter)(struct DLManagedTensor *self);
} managed;

typedef struct __attribute__((may_alias)) versioned {
  uint32_t major, minor;
  void *context;
  void (*deleter)(struct DLManagedTensorVersioned *self);
  uint64_t flags;
  tensor tensor;
} versioned;

/* DLPack's type codes, as NumPy's kinds and in words. */
static const char kinds[] = "iuf??cb";
static const char *const code_names[] = {"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
enum { CODES = sizeof code_names / sizeof *code_names };

static HD_COLD hd_status type_code(const hd_array_type *type, uint8_t *code) {
  const char *dtype = type->dtype;
  const char *kind = dtype && dtype[0] && dtype[0] != '[' && dtype[1] ? strchr(kinds, dtype[1]) : NULL;
  if (!kind) return hd_fail(HD_ERR_ARGUMENT, "DLPack has no type for records or arrays of arrays");
  *code = (uint8_t)(kind - kinds);
  return HD_OK;
}

static HD_COLD hd_status check_tensor(const tensor *t, const hd_array_type *type) {
  uint8_t code = 0;
  HD_TRY(hd_check_type(type));
  HD_TRY(type_code(type, &code));
  if (t->lanes != 1) return hd_fail(HD_ERR_ARGUMENT, "the tensor's elements are vectors of %d lanes", t->lanes);
  if (t->code != code || t->bits != 8 * type->element_size)
    return hd_fail(HD_ERR_ARGUMENT, "the tensor's element type is %s%d, but the array's is %s%zu",
                   t->code < CODES ? code_names[t->code] : "an unknown kind of size ", t->bits, code_names[code],
                   8 * type->element_size);
  if (t->rank != type->rank)
    return hd_fail(HD_ERR_ARGUMENT, "the tensor's rank is %d, but the array's is %d", t->rank, type->rank);
  return HD_OK;
}

/* The queue whose device holds the tensor, or null for the host. */
static HD_COLD hd_status find_side(const tensor *t, hd_queue *queue, hd_queue_state **q) {
  *q = NULL;
  if (t->device_type == DEVICE_CPU || t->device_type == DEVICE_CUDA_HOST) return HD_OK;
  HD_TRY(hd_queue_resolve(queue, q));
  const hd_device_kind kind = (*q)->head.kind;
  if (t->device_type == DEVICE_CUDA_MANAGED || (t->device_type == DEVICE_EXTENSION && kind == HD_DEVICE_DEBUG))
    return HD_OK;
  if (t->device_type != DEVICE_CUDA)
    return hd_fail(HD_ERR_ARGUMENT, "the tensor is on DLPack device type %d, not the CPU or CUDA", t->device_type);
  if (kind == HD_DEVICE_CUDA && (*q)->lane.ordinal == t->device_id) return HD_OK;
  return hd_fail(HD_ERR_STATE, "the tensor is on cuda:%d, but the queue is on %s", t->device_id, (*q)->name);
}

/* Producers put anything in the stride of an extent of 1, so that one is replaced by what the layout expects. */
static HD_COLD hd_status adopt_strides(hd_array *a, const tensor *t) {
  if (a->size == 0) return HD_OK;
  int64_t stride[HD_MAX_RANK], next = 1;
  for (int d = a->rank - 1; d >= 0; next *= a->extent[d--]) stride[d] = t->strides ? t->strides[d] : next;
  next = 1;
  for (int k = 0; k < a->rank; k++) {
    const int d = a->type->layout == HD_LAYOUT_LEFT ? k : a->rank - 1 - k;
    if (a->extent[d] == 1) stride[d] = next;
    if (a->type->layout != HD_LAYOUT_STRIDED && __builtin_mul_overflow(stride[d], a->extent[d], &next))
      next = INT64_MAX;
  }
  return hd_array_set_strides(a, stride);
}

static HD_COLD hd_status import_tensor(hd_queue *queue, hd_array *a, const hd_array_type *type, const tensor *t,
                                       bool read_only, void (*release)(void *), void *owner) {
  hd_queue_state *q;
  hd_array made;
  if (!a) return hd_fail(HD_ERR_ARGUMENT, "the array is null");
  HD_TRY(check_tensor(t, type));
  HD_TRY(find_side(t, queue, &q));
  HD_TRY(hd_array_make(NULL, &made, type, t->shape, HD_NO_MEMORY));
  hd_store *s = hd_store_of(&made);
  s->read_only = read_only;
  hd_status status = adopt_strides(&made, t);
  if (status == HD_OK) status = hd_array_alias(&made, q, t->data ? (char *)t->data + t->byte_offset : NULL);
  if (status != HD_OK) {
    hd_array_destroy(&made);
    return status;
  }
  s->on_release = release;
  s->context = owner;
  *a = made;
  return HD_OK;
}

static void release_managed(void *owner) {
  if (((managed *)owner)->deleter) ((managed *)owner)->deleter(owner);
}

static void release_versioned(void *owner) {
  if (((versioned *)owner)->deleter) ((versioned *)owner)->deleter(owner);
}

hd_status hd_array_from_dlpack(hd_queue *q, hd_array *a, const hd_array_type *type, struct DLManagedTensor *tensor) {
  managed *m = (managed *)tensor;
  if (!m) return hd_type_fail(type, "from_dlpack", HD_ERR_ARGUMENT, "the tensor is null");
  return hd_type_result(type, "from_dlpack", import_tensor(q, a, type, &m->tensor, false, release_managed, m));
}

hd_status hd_array_from_dlpack_versioned(hd_queue *q, hd_array *a, const hd_array_type *type,
                                         struct DLManagedTensorVersioned *tensor) {
  versioned *v = (versioned *)tensor;
  if (!v) return hd_type_fail(type, "from_dlpack", HD_ERR_ARGUMENT, "the tensor is null");
  if (v->major != 1)
    return hd_type_fail(type, "from_dlpack", HD_ERR_ARGUMENT, "the tensor is of DLPack %u.%u, not 1.x", v->major,
                        v->minor);
  return hd_type_result(type, "from_dlpack",
                        import_tensor(q, a, type, &v->tensor, v->flags & FLAG_READ_ONLY, release_versioned, v));
}

/* Either kind of tensor, and the share that keeps its memory, shape and strides alive. */
typedef struct loan {
  managed managed;
  versioned versioned;
  hd_array array;
} loan;

static void end_loan(loan *l) {
  hd_array_destroy(&l->array);
  free(l);
}

static void delete_managed(struct DLManagedTensor *self) { end_loan(((managed *)self)->context); }
static void delete_versioned(struct DLManagedTensorVersioned *self) { end_loan(((versioned *)self)->context); }

static HD_COLD hd_status lend(hd_queue *queue, const hd_array *a, hd_dlpack_side side, hd_access mode, loan **out) {
  hd_queue_state *q = NULL;
  tensor t = {.device_type = DEVICE_CPU, .rank = a->rank, .bits = (uint8_t)(8 * a->type->element_size), .lanes = 1};
  HD_TRY(type_code(a->type, &t.code));
  HD_TRY(hd_check_mode(mode));
  if ((unsigned)side > HD_DLPACK_DEVICE) return hd_fail(HD_ERR_ARGUMENT, "%d is not a side", (int)side);
  if (side == HD_DLPACK_DEVICE) HD_TRY(hd_queue_resolve(queue, &q));
  if (q && q->head.kind == HD_DEVICE_DEBUG) t.device_type = DEVICE_EXTENSION;
  if (q && q->head.kind == HD_DEVICE_CUDA) t.device_type = DEVICE_CUDA, t.device_id = q->lane.ordinal;

  loan *l = malloc(sizeof *l);
  if (!l) return hd_fail(HD_ERR_MEMORY, "cannot allocate a tensor");
  hd_status status = hd_access_open(a, q, mode, &t.data);
  if (status == HD_OK && q) status = hd_queue_drain(q, true); /* the consumer's stream is not known */
  if (status != HD_OK) {
    free(l);
    return status;
  }
  hd_array_share(&l->array, a);
  t.shape = l->array.extent;
  t.strides = l->array.stride;
  l->managed = (managed){t, l, delete_managed};
  l->versioned = (versioned){1, 0, l, delete_versioned, mode == HD_READ ? FLAG_READ_ONLY : 0, t};
  *out = l;
  return HD_OK;
}

static HD_COLD hd_status export_array(hd_queue *q, const hd_array *a, hd_dlpack_side side, hd_access mode,
                                      const void *result, loan **l) {
  HD_TRY(hd_check_handle(a, "to_dlpack"));
  if (!result) return hd_type_fail(a->type, "to_dlpack", HD_ERR_ARGUMENT, "the place for the tensor is null");
  return hd_type_result(a->type, "to_dlpack", lend(q, a, side, mode, l));
}

hd_status hd_array_to_dlpack(hd_queue *q, const hd_array *a, hd_dlpack_side side, hd_access mode,
                             struct DLManagedTensor **tensor) {
  loan *l = NULL;
  const hd_status status = export_array(q, a, side, mode, tensor, &l);
  if (l) *tensor = (struct DLManagedTensor *)&l->managed;
  return status;
}

hd_status hd_array_to_dlpack_versioned(hd_queue *q, const hd_array *a, hd_dlpack_side side, hd_access mode,
                                       struct DLManagedTensorVersioned **tensor) {
  loan *l = NULL;
  const hd_status status = export_array(q, a, side, mode, tensor, &l);
  if (l) *tensor = (struct DLManagedTensorVersioned *)&l->versioned;
  return status;
}
